"""Starts real pools on loopback, for the tests and the load benchmark."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import urllib3


@dataclass
class RunningPool:
    url: str
    process: psutil.Process
    log: Path

    def workers(self):
        marks = ("spawn_main", "ServeReplica")
        found = []
        for child in self.process.children(recursive=True):
            with suppress(psutil.Error):
                found += [child] * any(mark in " ".join(child.cmdline()) for mark in marks)
        return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)


def is_healthy(url):
    with suppress(urllib3.exceptions.HTTPError):
        return urllib3.request("GET", f"{url}/healthz", retries=False, timeout=2).status == 200
    return False


@contextmanager
def running_pool(*options, log, token="", profile="lexical"):
    port = free_port()
    command = [sys.executable, "-m", "trimetric", "serve", "--port", str(port), "--profile", profile, *options]
    with log.open("w") as output:
        process = psutil.Popen(command, stdout=output, stderr=output, env=os.environ | {"TRIMETRIC_TOKEN": token})
    pool = RunningPool(f"http://127.0.0.1:{port}", process, log)
    try:
        wait_until(lambda: process.poll() is not None or is_healthy(pool.url), 300)
        assert process.poll() is None, log.read_text()
        yield pool
    finally:
        family = process.children(recursive=True) if process.poll() is None else []
        with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired, subprocess.TimeoutExpired):
            process.terminate()
            process.wait(40)
        for member in [process, *family]:
            with suppress(psutil.Error):
                member.kill()
