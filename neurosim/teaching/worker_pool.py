"""Worker processes for `mark` and `grade`, which clean up and exit with their parent."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import NoReturn

lazy from joblib import cpu_count  # type: ignore[import-untyped]

from neurosim.errors import key_formatter


def run_tasks[T](tasks: Sequence[Callable[[], T]], job_count: int | None) -> Generator[T]:
    """Yield the results in the order of completion. `job_count` defaults to the core count."""
    worker_count = min(job_count or cpu_count(), len(tasks))
    if worker_count < 2:
        yield from (task() for task in tasks)
        return
    # Forking is unsafe here: the progress bar and a notebook both have threads.
    context = multiprocessing.get_context("spawn")
    # Workers exit when `writer` closes, which the kernel does if this process is killed.
    reader, writer = context.Pipe(duplex=False)
    arguments = reader, key_formatter.get()
    executor = ProcessPoolExecutor(worker_count, context, _configure_worker, arguments)
    with reader, writer, executor:
        try:
            for future in as_completed([executor.submit(_run_task, task) for task in tasks]):
                yield future.result()
        except BrokenProcessPool:
            raise ChildProcessError(
                None, "was killed; rerun the command", "a worker process"
            ) from None
        except BaseException:
            writer.close()
            raise


def _run_task[T](task: Callable[[], T]) -> T:
    try:
        return task()
    except SystemExit:  # the executor would catch SystemExit and start the next task
        os._exit(1)


def _configure_worker(reader: Connection, format_key: Callable[[str, object], str]) -> None:
    key_formatter.set(format_key)
    os.environ["OMP_NUM_THREADS"] = "1"  # the workers already occupy the cores
    # The parent handles these signals. Unlike SIG_IGN, a handler is not inherited on exec.
    for signal_number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: None)
    signal.signal(signal.SIGTERM, _exit_worker)
    threading.Thread(
        target=_watch_parent, args=[reader, threading.get_ident()], daemon=True
    ).start()


def _exit_worker(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second signal must not abort the clean-up
    raise SystemExit(1)


def _watch_parent(reader: Connection, main_thread_id: int) -> None:
    reader.poll(None)
    while True:  # a signal that arrives just before a blocking read does not interrupt it
        signal.pthread_kill(main_thread_id, signal.SIGTERM)
        time.sleep(0.1)
