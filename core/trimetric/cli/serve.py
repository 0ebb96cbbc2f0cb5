"""Run a shared compression pool. Clients reach it with url=."""

import argparse
import os

from trimetric.cli import options
from trimetric.errors import require_extra

TOKEN = "TRIMETRIC_TOKEN"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help=f"any other than loopback needs a token in ${TOKEN}")
    parser.add_argument("--port", type=int, default=8377)
    parser.add_argument("--workers", type=int, default=1, help="processes, or replicas on Ray; one for each core")
    parser.add_argument("--queue", type=int, help="the requests that a worker holds before it answers 503; 64")
    parser.add_argument("--max-body-bytes", type=int, help="8 MB by default")
    options.add_model_settings(parser)
    ray = parser.add_argument_group("on Ray Serve")
    ray.add_argument("--ray", action="store_true", help="start a local Ray in place of uvicorn")
    ray.add_argument("--max-workers", type=int, help="scale up to this many replicas")
    ray.add_argument("--gpus", type=float, help="for each replica; it may be a fraction")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    require_extra("serve", "fastapi", "prometheus_client", "uvicorn")
    from trimetric.service import gate, launch, ray_serve

    limits = gate.Limits(os.environ.get(TOKEN) or None, **options.given(arguments, ("queue", "max_body_bytes")))
    if not (limits.token or gate.is_loopback(arguments.host)):
        raise ValueError(f"--host {arguments.host} would let other machines in; set {TOKEN} to a secret first")
    if arguments.workers < 1 or not 0 < arguments.port < 2**16:
        raise ValueError("--workers must be at least 1, and --port from 1 to 65535")
    if not arguments.ray and options.given(arguments, ("max_workers", "gpus")):
        raise ValueError("--max-workers and --gpus need --ray")
    compressor, host, port = options.compressor_from(arguments), arguments.host, arguments.port
    with launch.shared_metrics():
        if arguments.ray:
            require_extra("ray", "ray")
            scaling = {"max_replicas": arguments.max_workers, "gpus": arguments.gpus or 0}
            ray_serve.run_ray(compressor, limits, host, port, replicas=arguments.workers, **scaling)
        else:
            launch.run_uvicorn(compressor, limits, host, port, arguments.workers)
