"""Translators from Hugging Face, which were trained on whole sentences."""

DEFAULT_LAG = 4.0
