"""Our own models: the LSTMs and the Transformer, their kernels, and their files."""
