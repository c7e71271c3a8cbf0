"""The checks, one in each file. ``translation.checks`` chooses those that suit a model."""
