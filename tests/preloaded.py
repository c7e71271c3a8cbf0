"""What the process of tests/forked.py does once, so that none of its forks has to."""

import copy
import gc
import inspect
from importlib import import_module
from types import SimpleNamespace

# The plugin is not among these, because each program must find it by its own flags.
for name in "fairseq_cli.train", "torch._dynamo", "simuleval.cli", "simulwait.cli":
    import_module(name)


def _deepcopy(node):
    """omegaconf 2.0 copies a node's whole tree with it, and then gives the node another parent."""
    parent = vars(node).get("_parent")
    return copy.deepcopy(node, {id(parent): parent})


import_module("omegaconf.basecontainer").copy = SimpleNamespace(copy=copy.copy, deepcopy=_deepcopy)
inspect.stack()  # hydra calls this, and the first call looks up the file of every module.
gc.freeze()
