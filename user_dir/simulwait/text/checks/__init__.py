"""The checks, one in each file. ``models.checks`` chooses those that suit a model."""
