"""Checks many files side by side, in processes that never outlive the command."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from importlib import import_module

from symbp.errors import InputError
from symbp.results import FileReport

# A worker must repay its start, which takes about as long as checking this much.
_BYTES_PER_WORKER = 4000


def needed(paths: Sequence[str]) -> int:
    """How many workers are worth starting; fewer than two means none."""
    if any(path in ("-", "/dev/stdin") or path.startswith(("/dev/fd/", "/proc/self/")) for path in paths):
        return 1  # a worker may lack this process's streams
    size = sum(os.path.getsize(path) for path in paths if os.path.isfile(path))
    return min(os.process_cpu_count() or 1, len(paths), size // _BYTES_PER_WORKER)


def in_parallel(
    check: Callable[[str], FileReport], paths: Sequence[str], count: int
) -> Generator[FileReport]:
    """The reports in the order of `paths`."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    # Forked workers share one load of SymPy. Forking is safe only on Linux, and only without threads.
    forks = sys.platform == "linux" and threading.active_count() == 1
    if forks:
        import_module("symbp.notes.checking")
    context = get_context("fork" if forks else "spawn")
    with ProcessPoolExecutor(count, context, _start, (gc.get_threshold()[0],)) as pool:
        try:
            yield from (future.result() for future in [pool.submit(check, path) for path in paths])
        except GeneratorExit, KeyboardInterrupt:  # nobody waits for the remaining files
            pool.terminate_workers()
            raise
        except BrokenExecutor:
            raise InputError("a worker process was ended from outside, perhaps for lack of memory") from None


def _start(gc_threshold: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker at once and in silence
    gc.set_threshold(gc_threshold)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
