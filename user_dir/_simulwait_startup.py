"""Makes fairseq 0.12.2 and hydra 1.0.7 importable on Python 3.11 and later.

``fairseq-train`` imports fairseq before it reads ``--user-dir``, so these two patches cannot wait
for the plugin, where all the others are (``fairseq_plugin/patches.py``). A ``.pth`` file
imports this module when Python starts. It does nothing until fairseq or hydra is imported.
"""

import sys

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


class _Watcher:
    """An import finder that finds nothing, and only notices the first of the two imports."""

    asleep = True

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        # A finder ahead of this one, such as pytest's, may have taken the package's own import.
        if self.asleep and any(name == package or package in sys.modules for package in _PACKAGES):
            self.asleep = False
            _allow_dataclass_defaults()
            _restore_find_module()


if sys.version_info >= (3, 11):
    sys.meta_path.insert(0, _Watcher())
