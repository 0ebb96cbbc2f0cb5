"""Runs the same app as a Ray Serve deployment. Ray does the routing, queueing, scaling and restarting."""

import os
import secrets
import signal
import site
import tempfile
import threading
from pathlib import Path
from typing import Any

from trimetric.compressor import Compressor
from trimetric.service.app import create_app
from trimetric.service.gate import RETRY_AFTER_S, Limits, is_loopback

LOOPBACK = "127.0.0.1"
# A replica holds this many requests, and the proxy as many: Ray retries what waits there, which takes time of its own.
_MOST_HELD = 16
_HOME_VARIABLES = ("HOME", "USERPROFILE")  # Windows reads only the second


def application(
    compressor: Compressor | None = None,
    limits: Limits | None = None,
    *,
    replicas: int = 1,
    max_replicas: int | None = None,
    cpus: float = 1,
    gpus: float = 0,
) -> Any:
    """Return what `serve.run` takes on your own cluster. With `max_replicas`, Ray scales between the two numbers."""
    from ray import serve

    limits = limits or Limits()
    scaling: dict[str, Any] = {"num_replicas": replicas}
    if max_replicas:
        scaling = {
            "autoscaling_config": {
                "min_replicas": replicas,
                "max_replicas": max_replicas,
                "upscale_delay_s": 3,
                "look_back_period_s": 12,
            }
        }
    ingress = serve.ingress(lambda: _replica_app(compressor, limits))(type("Trimetric", (), {}))
    return serve.deployment(
        ingress,
        ray_actor_options={"num_cpus": cpus, "num_gpus": gpus},
        max_ongoing_requests=(held := min(_MOST_HELD, limits.queue)),
        max_queued_requests=held * replicas,
        backpressure_config={"retry_after_s": RETRY_AFTER_S},
        health_check_period_s=2,
        logging_config={"enable_access_log": False},
        **scaling,
    ).bind()


def _replica_app(compressor: Compressor | None, limits: Limits) -> Any:
    import ray
    from ray.serve._private import replica

    # Ray opens each replica's internal port on all interfaces, and has no setting for it.
    if is_loopback(ray.util.get_node_ip_address()):
        module: Any = replica
        bind = module.add_port_to_grpc_server
        module.add_port_to_grpc_server = lambda server, address: bind(server, address.replace("[::]", LOOPBACK))
    return create_app(compressor, limits)


def run_ray(compressor: Compressor, limits: Limits, host: str, port: int, **scaling: Any) -> None:
    """Serve until SIGINT or SIGTERM, on a Ray of its own that talks to nothing outside this machine."""
    with tempfile.TemporaryDirectory(prefix="trimetric-ray-") as home:
        real_home = _isolate_ray(Path(home))
        import ray
        from ray import serve

        ray.init(
            "local",
            include_dashboard=False,
            _node_ip_address=LOOPBACK,
            runtime_env={"env_vars": dict.fromkeys(_HOME_VARIABLES, real_home)},
        )
        stopping = threading.Event()
        try:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: stopping.set())
            serve.start(http_options={"host": host, "port": port}, logging_config={"enable_access_log": False})
            serve.run(application(compressor, limits, **scaling))
            stopping.wait()
            serve.shutdown()
        finally:
            ray.shutdown()


def _isolate_ray(home: Path) -> str:
    """This must run before Ray is imported. It returns the real home folder, which the replicas get back."""
    real_home = str(Path.home())
    # Even with usage statistics off, Ray asks cloud metadata addresses where it runs, unless this file exists.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
    os.environ.update(
        dict.fromkeys(_HOME_VARIABLES, str(home)),
        PYTHONUSERBASE=site.getuserbase(),
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),  # between Ray's own processes, which would look for it in HOME
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # on any system, or Ray swaps 127.0.0.1 for the outward address
    )
    return real_home
