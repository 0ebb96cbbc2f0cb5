"""The models in a real deployment: a silent hub, an image built by another user, a damaged disk, and forks."""

import os
import socket
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from pathlib import Path

import psutil
import pytest
import urllib3
from huggingface_hub.utils import build_hf_headers

import samples
from pools import free_port, is_healthy, wait_until
from trimetric import Compressor, ModelError
from trimetric.engines.hub import PINNED_REVISIONS, source_folder
from trimetric.engines.interface import EngineSpec
from trimetric.engines.local_model import LocalModel
from trimetric.models import loading, profiles, store

ASK = """
import os, sys, trimetric
chunks = [" ".join(f"Boat {i}{k} leaves pier {k} in the morning with a crew." for k in range(12)) for i in range(8)]
def ask():
    compressor = trimetric.Compressor(max_tokens=100, route="neural", cache=False)
    return compressor.compress(chunks, "When does the ship depart?").report
"""


def run(program, environment=None, **variables):
    command, environment = [sys.executable, "-c", ASK + program], (environment or os.environ) | variables
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout


def test_a_silent_hub_holds_up_neither_requests_nor_the_end_of_the_program(tmp_path):
    direct = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with socket.create_server(("127.0.0.1", 0)) as hub:
        endpoint = f"http://127.0.0.1:{hub.getsockname()[1]}"
        output = run(
            "for _ in range(20): print(ask().route, ask().fallbacks)", direct, HF_ENDPOINT=endpoint, HF_HOME=tmp_path
        )
        going_on = [each for each in psutil.process_iter(["cmdline"]) if str(tmp_path) in str(each.info["cmdline"])]
        for process in going_on:
            process.kill()
    assert all(line.startswith("lexical") and "still being loaded" in line for line in output.splitlines())
    assert output
    assert going_on


@pytest.fixture
def slow_download(monkeypatch):
    """The default encoder's files arrive only once the event is set."""
    arrived = threading.Event()

    def stored_folder(role, name):
        return None if role == "encoder" else store.stored_folder(role, name)

    def converted_folder(role, name):
        assert arrived.wait(60)
        return store.converted_folder(role, name)

    monkeypatch.setattr(loading, "stored_folder", stored_folder)
    monkeypatch.setattr(loading, "converted_folder", converted_folder)
    monkeypatch.setattr(loading, "_loaded", {})
    monkeypatch.setattr(loading, "SHORT_WAIT_S", 0.05)
    yield arrived
    arrived.set()


def fallbacks(**settings):
    return Compressor(max_tokens=90, route="neural", **settings).compress(samples.passages(4)).report.fallbacks


def test_the_load_goes_on_and_other_models_do_not_wait_for_it(slow_download):
    (reason,) = fallbacks()
    assert f"{profiles.CPU.encoder!r} is still being loaded" in reason
    with ThreadPoolExecutor(1) as thread:
        named = thread.submit(fallbacks, encoder=profiles.CPU.encoder)
        assert loading.load("embedder", profiles.CPU.embedder, is_patient=False)
        assert not named.done()
        slow_download.set()
        assert named.result() == []
    assert not fallbacks()


def test_a_named_model_is_waited_for_only_up_to_the_limit(slow_download, monkeypatch):
    monkeypatch.setattr(loading, "MAX_WAIT_S", 0.1)
    with pytest.raises(ModelError, match=r"still being loaded after 0\.1 seconds"):
        fallbacks(encoder=profiles.CPU.encoder)


def test_every_default_model_is_pinned():
    every_profile = profiles.CPU, profiles.GPU, profiles.PAPER
    names = {value for profile in every_profile for value in astuple(profile) if "/" in str(value)}
    assert names <= PINNED_REVISIONS.keys()
    assert Path(source_folder(profiles.CPU.reranker)).name == PINNED_REVISIONS[profiles.CPU.reranker]


@pytest.fixture
def nothing_converted(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path)


def test_damaged_weights_are_converted_again_and_follow_the_umask(tiny_encoder, nothing_converted):
    folder = store.converted_folder("encoder", str(tiny_encoder))
    weights = folder / "model.onnx.data"
    whole = weights.read_bytes()
    for damaged in (whole[:-1], b"?" * 100 + whole[100:]):
        weights.write_bytes(damaged)
        assert not store.is_intact(folder)
    umask = os.umask(0o027)
    try:
        assert store.converted_folder("encoder", str(tiny_encoder)) == folder
    finally:
        os.umask(umask)
    assert weights.read_bytes() == whole
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o640}


def test_onnx_runtime_starts_without_telemetry_and_leaves_no_trace_and_no_threads():
    program = """
def refuse_unless_silenced(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime" and os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
        os._exit(1)
sys.addaudithook(refuse_unless_silenced)
import psutil, threading
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
os.environ.pop("OMP_NUM_THREADS", None)
environment, threads = dict(os.environ), psutil.Process().num_threads()
ask()
[each.join() for each in threading.enumerate() if each.name == "trimetric-load"]
print("onnxruntime" in sys.modules, dict(os.environ) == environment, psutil.Process().num_threads() - threads)
"""
    assert run(program).split() == ["True", "True", "0"]


def test_the_converter_starts_without_telemetry(tiny_encoder, nothing_converted, monkeypatch):
    environments = []
    monkeypatch.setattr(subprocess, "call", lambda _, env, **__: environments.append(env) or 1)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    with pytest.raises(RuntimeError, match="status 1"):
        store.converted_folder("encoder", str(tiny_encoder))
    assert environments[0]["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize("read", [source_folder, lambda name: LocalModel(EngineSpec(name, "transformers")).config])
def test_the_hub_is_told_nothing_about_this_machine(read, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", False)
    read(profiles.CPU.reranker)
    assert "torch" not in build_hf_headers()["user-agent"]


def test_more_threads_give_the_same_scores(monkeypatch):
    backend = loading.load("reranker", profiles.CPU.reranker)
    encodings = [backend.tokenizer.encode("linen", text) for text in samples.passages(8, 2)]
    scores = []
    for threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        scores.append([each.tolist() for each in backend.run([(each.ids, each.type_ids) for each in encodings])])
    assert scores[0] == scores[1]


def test_gunicorn_with_preload_serves_and_its_workers_end_by_themselves(tmp_path):
    pytest.importorskip("gunicorn")
    application = """
expected = ask()
def application(_, start_response):
    start_response("200 OK", [])
    return [str(ask() == expected and not expected.fallbacks and "onnxruntime" in sys.modules).encode()]
"""
    (tmp_path / "preloaded.py").write_text(ASK + application)
    address = f"127.0.0.1:{free_port()}"
    command = [sys.executable, "-m", "gunicorn", "--preload", "--workers=2", f"--bind={address}", "preloaded"]
    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}  # for its control socket
    with subprocess.Popen([*command, "--graceful-timeout=600"], cwd=tmp_path, env=environment) as server:
        try:
            wait_until(lambda: is_healthy(f"http://{address}"))
            assert {urllib3.request("GET", f"http://{address}").data for _ in range(6)} == {b"True"}
        finally:
            workers = psutil.Process(server.pid).children()
            server.terminate()
            stuck = psutil.wait_procs(workers, timeout=20)[1]
            for worker in stuck:
                worker.kill()
    assert not stuck
