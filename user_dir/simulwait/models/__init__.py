"""The models, and the translator that a loaded one becomes."""
