"""Starts pyarrow for a command."""

import sys

from sgsep.solvers.threads import thread_count


def start_arrow() -> None:
    """To tell if its first array is a Series, pyarrow imports pandas: a quarter of a short job.

    Once that has failed, it tries again only when it is asked for a DataFrame.
    """
    import pyarrow

    pyarrow.set_cpu_count(thread_count())
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pyarrow.array([])
    finally:
        sys.meta_path.remove(finder)


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
