"""Process-wide settings that only the command makes, never the library."""

import atexit
import ctypes
import gc
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_NEVER = -1
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def keep_freed_memory() -> None:
    """Have glibc reuse freed activations. By default it returns them, and each step pays page faults again."""
    if platform.system() == "Linux" and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, _NEVER)


def collect_seldom() -> None:
    """Otherwise Python searches PyTorch's modules for cycles many times as they load, and again at exit."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    # Triton, which PyTorch's compiler loads, prints a page of warnings if its objects are never collected.
    if "triton" not in sys.modules:
        gc.freeze()
