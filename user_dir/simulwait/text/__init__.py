"""Text: its files, its subwords and its sentence ends."""
