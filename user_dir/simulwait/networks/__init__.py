"""Our networks, with their losses, kernels and stored files. Nothing here imports fairseq."""
