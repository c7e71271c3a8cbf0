"""The trace, the one step, and the drivers that repeat it."""
