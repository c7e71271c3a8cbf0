"""Backbones: a source prefix and a target prefix in, scores for the next token out."""
