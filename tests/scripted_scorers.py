"""The agent and the processor with scripted models, for SimulEval and simulstream to import.

Importing this patches the whole process, so only those programs do.
"""

from scripted_models import scripted_models
from simulwait.agent import Agent
from simulwait.processor import Processor

__all__ = ["Agent", "Processor"]

_PATCHES = scripted_models()
_PATCHES.__enter__()
