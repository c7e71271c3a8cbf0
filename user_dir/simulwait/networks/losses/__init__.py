"""Losses, and the roll-outs that feed them: tensors in, tensors out."""
