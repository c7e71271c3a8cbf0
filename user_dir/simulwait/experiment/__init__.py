"""``simulwait run``: a recipe becomes jobs, and finished jobs become results."""
