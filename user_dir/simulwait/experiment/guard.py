"""Runs a command, and kills it with all its children when standard input closes.

The runner holds the other end of that pipe, so no training outlives it, however it dies.
"""

import os
import signal
import subprocess
import sys
import threading


def main() -> None:
    """Runs the command in ``sys.argv``, and exits as it does."""
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, start_new_session=True)

    def watch() -> None:
        os.read(0, 1)
        os.killpg(child.pid, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    status = child.wait()
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main()
