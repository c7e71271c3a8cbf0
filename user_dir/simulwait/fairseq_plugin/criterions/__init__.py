"""The objectives that ``--criterion`` names."""
