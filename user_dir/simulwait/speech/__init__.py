"""Timed words in, captions out."""
