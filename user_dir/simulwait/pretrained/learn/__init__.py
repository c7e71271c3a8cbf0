"""Teaches a pretrained translator when to wait, from source text alone."""
