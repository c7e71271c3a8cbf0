"""Policies: read, or write?"""
