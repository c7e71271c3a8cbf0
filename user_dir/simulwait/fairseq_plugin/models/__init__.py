"""The architectures that ``--arch`` names."""
