"""Executors for a sweep's runs: this process, local worker processes, or a Dask cluster."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from itertools import islice
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any, NamedTuple
lazy import asyncio

lazy from joblib import cpu_count  # type: ignore[import-untyped]
lazy from joblib.externals.loky import ProcessPoolExecutor  # type: ignore[import-untyped]

from neurosim.errors import InputError

POLL_INTERVAL_SECONDS = 1
PENDING_TASKS_PER_THREAD = 4


class WorkerError(RuntimeError):
    """A worker process, or the Dask cluster, terminated before all tasks had finished."""

    sweep: Any = None  # `neurosim.sweep` attaches the finished runs


class ClusterConfig(NamedTuple):
    address: str  # of the Dask scheduler
    response_timeout: float = 10  # seconds for the scheduler to accept a connection or to respond
    worker_timeout: float = 10  # seconds to wait while the cluster has no workers


class WorkerPool(NamedTuple):
    submit_task: Callable[..., Future[Any]]
    count_threads: Callable[[], int]  # raises `WorkerError` if no thread can run tasks


def map_unordered[T, R](
    function: Callable[[T], R], items: Sequence[T], jobs: int | None, cluster: ClusterConfig | None
) -> Generator[tuple[int, R]]:
    """Yield each index and `function(item)` in completion order. `close` cancels pending tasks."""
    process_count = min(jobs or cpu_count(), len(items))
    if not cluster and process_count == 1:
        yield from enumerate(map(function, items))
        return
    with _connect_cluster(cluster) if cluster else _start_processes(process_count) as pool:
        unsubmitted_items = enumerate(items)
        pending_futures: dict[Future[R], int] = {}
        remaining_count = len(items)
        while remaining_count:
            capacity = PENDING_TASKS_PER_THREAD * pool.count_threads()
            for index, item in islice(unsubmitted_items, max(0, capacity - len(pending_futures))):
                pending_futures[pool.submit_task(function, item)] = index
            done_futures, _ = wait(pending_futures, POLL_INTERVAL_SECONDS, FIRST_COMPLETED)
            remaining_count -= len(done_futures)
            # Sort failed futures last, so that all results are yielded before an exception.
            for future in sorted(done_futures, key=lambda f: f.cancelled() or bool(f.exception())):
                yield pending_futures.pop(future), future.result()


@contextmanager
def _start_processes(process_count: int) -> Iterator[WorkerPool]:
    """Yield a pool of `process_count` loky workers, which neither fork nor import `__main__`."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    executor = ProcessPoolExecutor(
        process_count,
        initializer=_initialize_worker,
        initargs=(reader,),
        env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )
    with reader, writer:
        try:
            yield WorkerPool(executor.submit, lambda: process_count)
        except BrokenExecutor as error:
            raise WorkerError(
                "a worker process terminated unexpectedly; if it was out of memory, reduce jobs"
            ) from error
        except BaseException:
            # The workers exit at EOF. loky's `kill_workers` fails on tasks that are still queued.
            writer.close()
            raise
        finally:
            executor.shutdown()


def _initialize_worker(parent_pipe: Connection) -> None:
    """Ignore SIGINT, and exit at EOF on `parent_pipe`, which occurs even after SIGKILL."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_exit_at_eof, args=(parent_pipe,), daemon=True).start()


def _exit_at_eof(pipe: Connection) -> None:
    with suppress(EOFError, OSError):
        pipe.recv_bytes()
    os._exit(1)


@contextmanager
def _connect_cluster(cluster: ClusterConfig) -> Iterator[WorkerPool]:
    address, response_timeout, worker_timeout = cluster
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError('scheduler: requires Dask; run `pip install ".[dask]"`') from None
    try:
        client: Any = Client(address, timeout=response_timeout, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"scheduler: cannot connect to {address} ({error}); expected the address that"
            " `dask scheduler` prints, as in tcp://127.0.0.1:8786"
        ) from None

    def count_threads() -> int:
        deadline = time.monotonic() + worker_timeout
        while time.monotonic() < deadline:
            try:
                threads = client.nthreads(callback_timeout=response_timeout)
            except Exception as error:  # the type depends on the client's shutdown state
                raise WorkerError(f"the Dask scheduler at {address} does not respond") from error
            if threads:
                return int(sum(threads.values()))
            time.sleep(POLL_INTERVAL_SECONDS)
        raise WorkerError(f"the Dask cluster at {address} had no worker for {worker_timeout} s")

    # `Client.get_executor` treats a fetched result as an exception if its worker then exits.
    def submit_task(function: Callable[[Any], Any], item: object) -> Future[Any]:
        result = _await_result(client.submit(function, item, pure=False))
        return asyncio.run_coroutine_threadsafe(result, client.loop.asyncio_loop)

    try:
        yield WorkerPool(submit_task, count_threads)
    except (KilledWorker, CancelledError) as error:
        raise WorkerError(
            f"the Dask cluster at {address} lost a worker or its scheduler: {error!r}"
        ) from error
    except Exception as error:
        if isinstance(error, WorkerError) or client.status == "running":
            raise
        raise WorkerError(f"the Dask scheduler at {address} was lost: {error!r}") from error
    finally:
        with suppress(Exception):  # closing can fail while the client tries to reconnect
            client.close()


async def _await_result(dask_future: Any) -> Any:
    return await dask_future
