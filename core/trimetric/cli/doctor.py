"""Show the device, its memory split, the extras that are installed, and the profile in use."""

import argparse
from importlib.util import find_spec

from trimetric.compressor import Compressor
from trimetric.engines import gpu
from trimetric.engines.interface import PAPER_UTILIZATION
from trimetric.engines.memory import ENCODER_GB, GB, PAPER_WEIGHTS_GB, max_utilization, min_utilization
from trimetric.errors import has_neural_extra

_EXTRAS = {
    "langchain": "langchain_core",
    "llamaindex": "llama_index",
    "vllm": "vllm",
    "openai": "openai",
    "eval": "matplotlib",
    "serve": "fastapi",
    "ray": "ray",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", default="auto", help="a name or a calibration file")
    parser.add_argument("--gpu-memory-utilization", type=float, default=PAPER_UTILIZATION)
    parser.add_argument(
        "--weights-gb", type=float, default=PAPER_WEIGHTS_GB, help="the engine's; by default a 4-bit 8B's"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    profile = Compressor(profile=arguments.profile).freeze().active_profile
    installed = {"neural": has_neural_extra()} | {extra: bool(find_spec(module)) for extra, module in _EXTRAS.items()}
    lines = _memory_lines(arguments.gpu_memory_utilization, arguments.weights_gb) | {
        "extras": ", ".join(f"{extra}: {'yes' if found else 'no'}" for extra, found in installed.items()),
        "engine": "vLLM" if installed["vllm"] else "transformers" if installed["neural"] else "none but a server",
        "profile": f"{profile.name}, because {_why(arguments.profile, profile.name)}",
        "neural band": f"{profile.low_words:,} to {profile.crossover_words:,} words",
        "encoder": f"{profile.encoder} on {profile.device}" if profile.encoder else "none",
        "reranker": profile.reranker or "none",
    }
    for title, line in lines.items():
        print(f"{title:<13}{line}")


def _memory_lines(utilization: float, weights: float) -> dict[str, str]:
    if (memory := gpu.memory()) is None:
        return {"device": "CPU (NVML reports no GPU)"}
    total = memory.total / GB
    pool, low, high = utilization * total, min_utilization(total, weights), max_utilization(total)
    return {
        "device": f"{memory.device}, {memory.free / GB:.1f} of {total:.1f} GB free",
        "memory split": f"engine {pool:.1f} GB (weights {weights:.1f}, KV cache {pool - weights:.1f}), "
        f"encoder {ENCODER_GB} GB, headroom {total - pool - ENCODER_GB:.1f} GB",
        "safe range": f"utilisation {low:.2f} to {high:.2f}" if low <= high else "none: both do not fit",
    }


def _why(asked: str, name: str) -> str:
    if asked != "auto":
        return "it was asked for"
    return {
        "lexical": "the neural extra is not installed",
        "cpu": "the neural extra is installed and torch has no GPU",
        "gpu": "the neural extra is installed and torch has a GPU",
    }[name]
