"""Registers simulwait with the program that loads this folder by ``--user-dir``."""

import sys
from pathlib import Path

# The program has put this folder's parent on the path, where our modules would hide the user's.
sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).parents[1])]

if "simuleval" in sys.modules:
    import simulwait.agent
if "fairseq" in sys.modules or "simuleval" not in sys.modules:
    import simulwait.fairseq_plugin  # noqa: F401
