"""Translators from Hugging Face, which were trained on whole sentences."""

from simulwait.core.errors import InputError

DEFAULT_POLICY, SOUND_POLICY = {"lag": 4.0}, {"lag": 3.5}
DEFAULT_UPDATES = 625  # of `simulwait learn`
PROFILE, UNFINISHED = "simulwait.json", "unfinished"  # in its folder


class UnknownPair(InputError):
    """The model does not translate between these languages. Another can be tried."""


class NoModel(InputError):
    """No pretrained model is at hand for these languages."""
