"""Corpora, subwords and filtering."""
