"""Makes fairseq 0.12.2 and hydra 1.0.7 run on current Python and torch.

``fairseq-train`` imports fairseq before it reads ``--user-dir``, and a stock model needs no
``--user-dir`` at all. So these patches cannot wait for the plugin, where all the others are
(``fairseq_plugin/patches.py``). A ``.pth`` file imports this module when Python starts. It does
nothing until fairseq or hydra is imported.
"""

import sys

TYPE_CHECKING = False  # To import typing would slow down every start of Python.
if TYPE_CHECKING:
    from typing import Any

_PACKAGES = ("fairseq", "hydra")


def _allow_dataclass_defaults() -> None:
    """Python 3.11 refuses an unhashable default, and both packages nest configs that way.

    A ``default_factory`` would not do, because fairseq reads ``Field.default`` back. So the
    default's class is hashable for as long as a class of those two packages is being built.
    """
    import dataclasses

    process = dataclasses._process_class  # type: ignore[attr-defined]

    def process_leniently(cls: type, *args: object, **kwargs: object) -> object:
        unhashable: set[type] = set()
        if cls.__module__.partition(".")[0] in _PACKAGES:
            for value in vars(cls).values():
                kind = type(value.default if isinstance(value, dataclasses.Field) else value)
                if dataclasses.is_dataclass(kind) and kind.__hash__ is None:
                    unhashable.add(kind)
        for kind in unhashable:
            kind.__hash__ = object.__hash__  # type: ignore[method-assign, assignment]
        try:
            return process(cls, *args, **kwargs)
        finally:
            for kind in unhashable:
                kind.__hash__ = None  # type: ignore[method-assign, assignment]

    dataclasses._process_class = process_leniently  # type: ignore[attr-defined]


def _restore_find_module() -> None:
    """hydra loads its plugins by ``FileFinder.find_module``, which Python 3.12 removed."""
    from importlib.machinery import FileFinder

    def find_module(finder: FileFinder, name: str) -> object:
        spec = finder.find_spec(name)
        return spec and spec.loader

    if not hasattr(FileFinder, "find_module"):
        FileFinder.find_module = find_module  # type: ignore[attr-defined, method-assign, assignment, unused-ignore]


def _patch_stock_models(transformer_layer: "Any") -> None:
    """Lets fairseq open its own checkpoints, and decode with its own Transformer."""
    import torch

    from simulwait.networks.checkpoint import PLAIN_CLASSES

    # torch 2.6 and later unpickle only listed classes (fairseq#5610). The check stays on.
    torch.serialization.add_safe_globals(PLAIN_CLASSES)
    # The encoder's fast path calls a private function of torch, which has changed since. It also
    # drops the causal mask of the simultaneous baselines.
    layer = transformer_layer.TransformerEncoderLayerBase
    initialise = layer.__init__

    def without_fast_path(self: "Any", *args: object, **kwargs: object) -> None:
        initialise(self, *args, **kwargs)
        self.can_use_fastpath = False

    layer.__init__ = without_fast_path


class _Watcher:
    """An import finder that notices fairseq and hydra. It leaves the finding to Python's own."""

    asleep = True

    def find_spec(self, name: str, path: "Any" = None, target: object = None) -> "Any":
        # A finder ahead of this one, such as pytest's, may have taken the package's own import.
        if self.asleep and any(name == package or package in sys.modules for package in _PACKAGES):
            self.asleep = False
            if sys.version_info >= (3, 11):
                _allow_dataclass_defaults()
                _restore_find_module()
        if name != "fairseq.modules.transformer_layer":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_patch(module: object) -> None:
            execute(module)
            _patch_stock_models(module)

        spec.loader.exec_module = execute_and_patch
        return spec


sys.meta_path.insert(0, _Watcher())
