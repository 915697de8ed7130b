"""Sweep execution in worker processes and on a Dask cluster, including worker failure."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading

import pytest

from neurosim.studies.sweep import WorkerError, sweep
from neurosim.studies.sweep.execution import execute_sweep
from neurosim.studies.sweep.plan import plan_sweep
from neurosim.studies.sweep.workers import ClusterConfig

SHORT_TRAINING = {"training.epochs": 20}


@pytest.fixture
def cluster(monkeypatch):
    """A Dask cluster on the loopback address, with one worker of one thread."""
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        yield cluster
        # By default, closing the cluster retries a stopped scheduler for 30 s.
        monkeypatch.setitem(dask.config.config["distributed"]["comm"]["timeouts"], "connect", 0.1)


def run_sweep_with_callback(seed_count, on_third_run, **options):
    """Sweep xor, and call `on_third_run` once three runs have finished."""

    def on_progress(finished_count, total_count):
        if finished_count == 3:
            on_third_run()

    plan = plan_sweep("xor", {}, seed_count, None, SHORT_TRAINING)
    return execute_sweep(plan, on_progress=on_progress, **options)


def drop_columns(rows, *columns):
    return [{key: row[key] for key in row if key not in columns} for row in rows]


def test_cluster_with_one_thread_executes_every_run(cluster):
    def get_thread(outcome):
        return {"thread": threading.get_ident()}

    options = {"seeds": 6, "overrides": SHORT_TRAINING, "measure": get_thread}
    remote_rows = sweep("xor", scheduler=cluster.scheduler_address, **options).rows
    local_rows = sweep("xor", jobs=1, **options).rows
    assert threading.get_ident() not in {row["thread"] for row in remote_rows}
    assert drop_columns(remote_rows, "thread", "seconds") == drop_columns(
        local_rows, "thread", "seconds"
    )


@pytest.mark.parametrize("component", ["worker", "scheduler"])
def test_cluster_shutdown_returns_worker_error_and_finished_rows(cluster, component):
    server = cluster.workers[0] if component == "worker" else cluster.scheduler
    timeout = {"worker_timeout": 1} if component == "worker" else {"response_timeout": 3}
    config = ClusterConfig(cluster.scheduler_address, **timeout)
    result = run_sweep_with_callback(50, lambda: cluster.sync(server.close), cluster=config)
    assert isinstance(result.failure, WorkerError)
    assert 3 <= len(result.rows) < 50


def test_client_close_error_does_not_mask_worker_error(cluster, monkeypatch):
    from distributed import Client

    def close_and_raise(client):
        close_client(client)
        raise RuntimeError("Cannot change state of expiring Timeout")

    close_client = Client.close
    config = ClusterConfig(cluster.scheduler_address, worker_timeout=1)
    with monkeypatch.context() as patch:
        patch.setattr(Client, "close", close_and_raise)
        result = run_sweep_with_callback(
            50, lambda: cluster.sync(cluster.workers[0].close), cluster=config
        )
    assert isinstance(result.failure, WorkerError)


def test_sweep_completes_after_worker_replacement(cluster):
    def replace_worker():
        cluster.sync(cluster.workers[0].close)
        cluster.scale(2)

    result = run_sweep_with_callback(
        12, replace_worker, cluster=ClusterConfig(cluster.scheduler_address)
    )
    assert (result.failure, [row["seed"] for row in result.rows]) == (None, list(range(1, 13)))


def test_workers_are_spawned_and_match_serial_rows(monkeypatch):
    def get_process(outcome):
        return {"pid": os.getpid(), "is_fork": hasattr(sys, "set_by_parent")}

    monkeypatch.setattr(sys, "set_by_parent", True, raising=False)
    variations = {"training.rate": [0.0001, 0.03]}
    overrides = {"network.hidden": 4, "training.epochs": 15}
    options = {"seeds": 2, "folds": 3, "overrides": overrides, "measure": get_process}
    serial_result, parallel_result = (
        sweep("bundled:iris.csv", variations, jobs=n, **options) for n in (1, 2)
    )
    assert all(row["pid"] != os.getpid() and not row["is_fork"] for row in parallel_result.rows)
    columns = "seconds", "pid", "is_fork"
    assert drop_columns(serial_result.rows, *columns) == drop_columns(
        parallel_result.rows, *columns
    )
    assert serial_result.ranking[0].setting == {"training.rate": 0.03}


@pytest.mark.parametrize("jobs", [1, 2])
def test_interrupt_returns_finished_rows_and_terminates_workers(jobs):
    def raise_interrupt():
        raise KeyboardInterrupt

    children = multiprocessing.active_children()
    result = run_sweep_with_callback(500, raise_interrupt, jobs=jobs)
    assert (result.interrupted, len(result.rows), result.ranking[0].runs) == (True, 3, 3)
    assert multiprocessing.active_children() == children


def test_worker_exit_raises_worker_error_with_finished_rows():
    def exit_at_seed_20(outcome):
        return os._exit(1) if outcome.scenario.header.seed == 20 else {}

    with pytest.raises(WorkerError) as exception_info:
        sweep("xor", seeds=30, overrides=SHORT_TRAINING, jobs=2, measure=exit_at_seed_20)
    assert 0 < len(exception_info.value.sweep.rows) < 30


@pytest.mark.skipif(os.name != "posix", reason="uses SIGKILL")
def test_workers_exit_on_parent_sigkill(tmp_path):
    script = tmp_path / "without_main_guard.py"
    script.write_text(
        "import time, neurosim\n"
        "def block_worker(outcome):\n"
        "    print('running', flush=True)\n"
        "    time.sleep(120)\n"
        "neurosim.sweep('xor', seeds=2, jobs=2, measure=block_worker)\n"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, script], **pipes) as process:
        first_line = process.stdout.readline()
        process.kill()
        process.communicate(timeout=60)  # the pipe reaches EOF only when every worker has exited
    assert first_line.startswith(b"running")
    assert process.returncode == -signal.SIGKILL
