"""Translators from Hugging Face, which were trained on whole sentences."""

DEFAULT_POLICY = {"lag": 4.0}
DEFAULT_UPDATES = 625  # of `simulwait learn`
PROFILE, UNFINISHED = "simulwait.json", "unfinished"  # in its folder
