"""The policies, and the way from what a user asks for to the one that decodes.

A policy is a module with ``OPTIONS``, of which the first selects it, and ``make(info, **values)``.
Every front end takes its options from here.
"""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from simulwait.core.errors import InputError
from simulwait.core.model import ModelInfo
from simulwait.core.policy import Option, Policy
from simulwait.policies.own_wait import FixedWait

_MODULES = ["lag", "confidence", "waitk", "hold", "agree", "alignatt", "custom"]
_LOADED = [import_module(f"{__name__}.{name}") for name in _MODULES]
POLICIES: dict[str, Any] = {module.OPTIONS[0].name: module for module in _LOADED}
OPTIONS: dict[str, Option] = {o.name: o for module in _LOADED for o in module.OPTIONS}


def add_flags(add_argument: Callable[..., object]) -> None:
    """Declares a flag for each option, through a command-line parser's ``add_argument``."""
    for option in OPTIONS.values():
        if option.kind is bool:
            add_argument(option.flag, action="store_true", help=option.help)
        else:
            add_argument(option.flag, type=option.kind, metavar=option.metavar, help=option.help)


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """The policy options among ``values`` that are set."""
    return {n: v for n in OPTIONS if (v := values.get(n)) is not None and v is not False}


def with_default(default: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that hold. Without any policy, a model decodes as it was trained to."""
    asked = given(values)
    return asked if asked.keys() & POLICIES else {**default, **asked}


def select(info: ModelInfo, values: Mapping[str, Any]) -> Policy:
    """The policy that the options ask for. Options that do not suit the model are refused."""
    asked = with_default(info.default_policy, values)
    if asked and isinstance(info.own_wait, FixedWait):
        flag = OPTIONS[next(iter(asked))].flag
        raise InputError(f"{flag} does not apply to this model: it decides by itself when to wait")
    chosen = [name for name in asked if name in POLICIES]
    if len(chosen) > 1:
        flags = " and ".join(OPTIONS[name].flag for name in chosen)
        raise InputError(f"{flags} are different policies; give one")
    for name, module in POLICIES.items():
        for option in (option for option in module.OPTIONS if option.name in asked):
            if name not in chosen:
                raise InputError(f"{option.flag} needs {OPTIONS[name].flag} with this model")
            option.check(asked[option.name])
    return POLICIES[chosen[0]].make(info, **asked) if chosen else info.own_wait
