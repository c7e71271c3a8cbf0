"""A talk: it owns the clock, hears its source once, and feeds a stream for each language."""
