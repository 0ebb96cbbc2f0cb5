"""Time this machine's encoder and engine, and write a profile with thresholds that fit them."""

import argparse
from pathlib import Path

from trimetric.cli import options
from trimetric.errors import has_neural_extra, missing_extra, require_extra
from trimetric.evaluation.examples import read_examples
from trimetric.stored import unused_path

PROFILE = Path("trimetric-profile.json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="text, or .jsonl(.gz) with a context a row")
    options.add_engine(parser, required=True)
    parser.add_argument("--encoder", help="an LLMLingua-2 checkpoint, in place of the profile's")
    parser.add_argument("--documents", type=int, default=30, help="how many to time: 30 or more")
    parser.add_argument("-o", "--output", type=Path, help=f"by default {PROFILE}, or the next free name")
    parser.add_argument("--memory", action="store_true", help="instead, try each GPU memory utilisation in turn")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    if not has_neural_extra():
        raise missing_extra("neural")
    require_extra("eval", "matplotlib", "scipy", "sklearn")
    from trimetric.evaluation.calibration.run import MIN_DOCUMENTS, calibrate, sweep_memory

    if arguments.documents < MIN_DOCUMENTS:
        raise ValueError(f"--documents must be at least {MIN_DOCUMENTS}")
    output = arguments.output or unused_path(PROFILE)
    options.check_output("--output", output, ".json", arguments.files)
    plot = unused_path(output.with_suffix(".png"))
    examples, engine = read_examples(arguments.files), options.engine_from(arguments)
    print(f"Calibrating for {engine!r}.", flush=True)
    if arguments.memory:
        for utilization, outcome in sweep_memory(examples, engine, arguments.encoder).items():
            print(f"{utilization:.2f}  {outcome}")
        return
    profile, thresholds = calibrate(examples, engine, output, plot, arguments.documents, arguments.encoder)
    print(f"Neural {thresholds.outcome} here (it pays in {thresholds.paying_resamples:.0%} of the resamples).")
    if thresholds.paying_range:
        print(f"From {profile.low_words:,} words, 95% interval {thresholds.low_interval};")
        print(f"to {profile.crossover_words:,} words, 95% interval {thresholds.crossover_interval}.")
    print(f"Wrote {output} and {plot}. Use profile={str(output)!r}.")
