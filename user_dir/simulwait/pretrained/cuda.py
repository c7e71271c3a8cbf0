"""CTranslate2 needs cuBLAS 12 on a GPU, while torch brings cuBLAS 13."""

import ctypes
import sys
from functools import cache
from pathlib import Path

from simulwait.core.errors import InputError

_LIBRARY = "cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12"


@cache
def has_cublas() -> bool:
    """Loads the library from the package nvidia-cublas-cu12, or else from the system.

    The package's folder is not on the loader's path. But when CTranslate2 asks for the library by
    its name, the loader answers with the one that is loaded already.
    """
    packaged = (
        file for site in sys.path for file in Path(site).glob(f"nvidia/cublas/*/{_LIBRARY}")
    )
    try:
        ctypes.CDLL(str(next(packaged, _LIBRARY)))
    except OSError:
        return False
    return True


def load_cublas() -> None:
    """Loads cuBLAS or refuses, for a model that only CTranslate2 can run."""
    if not has_cublas():
        raise InputError(
            "speech on a GPU needs cuBLAS 12, which comes with the extra [cuda]: in simulwait's "
            "folder, pip install '.[cuda]'"
        )
