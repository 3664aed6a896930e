"""Dask and torchrun, with real processes on the loopback address."""

import json
import os
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from safetensors.numpy import load_file


def exported(cli, tmp_path, workdir):
    cli("store", "export", "--out", f"{workdir}-npy", "--workdir", workdir)
    root = tmp_path / f"{workdir}-npy"
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*.npy")}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler, and its two workers."""
    distributed = pytest.importorskip("distributed")
    port = free_port()
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    commands = [["scheduler", "--port", str(port)], *[["worker", address, "--nthreads", "1", "--no-nanny"]] * 2]
    jobs = [subprocess.Popen([sys.executable, "-m", "dask", *c, *local], cwd=tmp_path) for c in commands]
    try:
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, jobs[1:]
    finally:
        for job in jobs:
            job.kill()
            job.wait()


def test_a_cluster_that_loses_a_worker_fills_the_same_store(cli, cluster, videos, tmp_path):
    address, workers = cluster
    assert cli("extract-flow", videos, "--scheduler", address, "--workdir", "many", "--json").json["pairs"] == 32 * 7

    def kill_midway():
        deadline = time.monotonic() + 120
        while not any((tmp_path / "many").glob("store/*/spec.json")) and time.monotonic() < deadline:
            time.sleep(0.005)
        workers[0].kill()

    (killer := threading.Thread(target=kill_midway)).start()
    command = ["extract-features", videos, "--input", "rgb+flow", "--backbone", "none", "--json"]
    result = cli(*command, "--scheduler", address, "--workdir", "many").json
    killer.join()
    assert result["done"] + result["skipped"] == 32
    cli(*command, "--workdir", "one")
    assert exported(cli, tmp_path, "many") == exported(cli, tmp_path, "one")


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
@pytest.mark.parametrize("task", ["action", "caption"])
def test_two_processes_make_the_updates_of_one(cli, videos, images, tmp_path, task):
    command = [f"train-{task}", str(videos if task == "action" else images), "--backbone", "none", "--json"]
    command += [
        "--epochs",
        "2",
        "--precision",
        "fp32",
        "--workers",
        "1",
        "--set",
        "hidden=16",
        "--set",
        "optimizer=sgd",
    ]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    launch += ["--master-port", str(free_port()), "-m", "--", "vidseq"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [sys.executable, *launch, *command], env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    runs = json.loads(done.stdout), cli(*command, "--set", "accumulate=2", "--device", "cpu").json
    two, one = (load_file(f"{run['path']}/weights.safetensors") for run in runs)
    for name in (name for name in one if not name.startswith("embedding.")):  # that phase has no `accumulate`
        np.testing.assert_allclose(two[name], one[name], atol=1e-5, err_msg=name)
    assert len({cli("eval", run["run"], "--json").json["count"] for run in runs}) == 1
