"""Registers simulwait with the program that loads this folder by ``--user-dir``."""

import sys

if "simuleval" in sys.modules:
    import simulwait.agent
if "fairseq" in sys.modules or "simuleval" not in sys.modules:
    import simulwait.plugin  # noqa: F401
