"""The servers of ``simulwait serve`` and, in ``room``, of ``simulwait room``, with their pages."""
