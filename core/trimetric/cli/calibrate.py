"""Time this machine's encoder and engine, and write a profile with thresholds that fit them."""

import argparse
import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

from trimetric.engines.engine import get_engine
from trimetric.engines.interface import BackendName
from trimetric.errors import missing_extra
from trimetric.evaluation.examples import read_examples
from trimetric.runtime.loading import has_neural_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="text, or .jsonl(.gz) with a context a row")
    parser.add_argument("--model", required=True, help="the model that will read the compressed text")
    parser.add_argument("--backend", choices=get_args(BackendName))
    parser.add_argument("--base-url", help="of an OpenAI-compatible server")
    parser.add_argument("--api-key", help="for that server")
    parser.add_argument("--window", type=int)
    parser.add_argument("--gpu-memory-utilization", type=float)
    parser.add_argument("--options", type=json.loads, help="a JSON object of further arguments for the backend")
    parser.add_argument("--encoder", help="an LLMLingua-2 checkpoint, in place of the profile's")
    parser.add_argument("--documents", type=int, default=30, help="how many to time: 30 or more")
    parser.add_argument("-o", "--output", type=Path, default=Path("trimetric-profile.json"))
    parser.add_argument("--memory", action="store_true", help="instead, try each GPU memory utilisation in turn")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    if not has_neural_extra():
        raise missing_extra("neural")
    if not all(map(find_spec, ("matplotlib", "scipy", "sklearn", "tqdm"))):
        raise missing_extra("eval")
    from trimetric.calibration.run import MIN_DOCUMENTS, calibrate, sweep_memory

    if arguments.documents < MIN_DOCUMENTS:
        raise ValueError(f"--documents must be at least {MIN_DOCUMENTS}")
    if arguments.output.suffix != ".json" or arguments.output.resolve() in [path.resolve() for path in arguments.files]:
        raise ValueError("--output must be a .json file, and not one of the inputs")
    examples = read_examples(arguments.files)
    names = ("backend", "base_url", "api_key", "window", "gpu_memory_utilization", "options")
    given: dict[str, Any] = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    engine = get_engine(arguments.model, **given)
    print(f"Calibrating for {engine!r}.", flush=True)
    if arguments.memory:
        for utilization, outcome in sweep_memory(examples, engine, arguments.encoder).items():
            print(f"{utilization:.2f}  {outcome}")
        return
    profile, thresholds = calibrate(examples, engine, arguments.output, arguments.documents, arguments.encoder)
    print(f"Neural {thresholds.outcome} here (it pays in {thresholds.paying_resamples:.0%} of the resamples).")
    if thresholds.paying_range:
        print(f"From {profile.low_words:,} words, 95% interval {thresholds.low_interval};")
        print(f"to {profile.crossover_words:,} words, 95% interval {thresholds.crossover_interval}.")
    print(
        f"Wrote {arguments.output} and {arguments.output.with_suffix('.png')}. Use profile={str(arguments.output)!r}."
    )
