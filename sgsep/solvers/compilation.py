"""How sgsep's loops are compiled: lazily, cached on disk, and without the GIL."""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, event, serialize
from numba.core.runtime import rtsys

from sgsep.progress import announce


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    dispatcher: Any = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # Numba found no writable folder for its cache.
        dispatcher._cache = _Cache(function)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a function that only other compiled functions call."""
    return numba.njit(function, forceinline=True, error_model="numpy", no_cpython_wrapper=True)  # type: ignore[call-overload]


class _Cache(caching.FunctionCache):
    """Numba's own files are keyed on one source file, though code is inlined from the others."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CacheFiles(Path(self.cache_path), self._impl.filename_base)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, and scipy.linalg, in 0.2 s."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)


class _CacheFiles:
    """One file for each signature. Its checksum fails if it is damaged or any solver changed."""

    def __init__(self, folder: Path, stem: str) -> None:
        self._folder, self._stem = folder, stem

    def save(self, key: Any, data: Any) -> None:
        content = serialize.dumps(data)
        self._path(key).write_bytes(_checksum(content) + b"\n" + content)

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            checksum, _, content = self._path(key).read_bytes().partition(b"\n")
            if checksum == _checksum(content):
                return pickle.loads(content)
        return None

    def _path(self, key: Any) -> Path:
        return (
            self._folder / f"{self._stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc"
        )


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(_SOURCES + content).hexdigest().encode()


def _sources_checksum() -> bytes:
    versions = numba.__version__, llvmlite.__version__, os.environ.get("NUMBA_BOUNDSCHECK")
    sources = map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join([repr(versions).encode(), *sources])).digest()


# Taken on import: an upgrade may replace the files while this process runs the old code.
_SOURCES = _sources_checksum()


@cache
def _announce_once() -> None:
    announce("Compiling the solvers for this processor. Later runs reuse the result.")


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("sgsep."):
            _announce_once()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
