"""The refusals after which another model can be tried."""

from simulwait.core.errors import InputError


class UnknownPair(InputError):
    """The model does not translate between these languages."""


class NoModel(InputError):
    """No pretrained model is at hand for these languages."""
