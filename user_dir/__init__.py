"""What ``--user-dir user_dir`` loads, in fairseq and in SimulEval."""

import simulwait.user_dir  # noqa: F401
