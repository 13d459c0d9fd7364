"""Prepare Snakemake's process to run jobs as threads."""

import ast
import atexit
import gc
import os
import sys
import threading
from typing import Any

from threadpoolctl import threadpool_limits

THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")


def prepare_process() -> None:
    # Jobs are the parallelism, and sums over one thread do not depend on the number of cores.
    os.environ.update(dict.fromkeys(THREAD_POOLS, "1"))
    threadpool_limits(1)  # Snakemake has loaded numpy's BLAS already
    # The collector would walk all of Snakemake's modules and jobs again and again, and at exit.
    gc.freeze()
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if sys.version_info < (3, 11, 8):
        parse_in_turn()


def parse_in_turn() -> None:
    """NumPy parses the header of each stored array with `ast`.

    Before Python 3.11.8, two threads that do so at once can raise SystemError (CPython gh-106905).
    """
    parse, lock = ast.parse, threading.RLock()

    def locked(*arguments: Any, **options: Any) -> Any:
        with lock:
            return parse(*arguments, **options)

    ast.parse = locked
