"""Measure Trimetric and the paper's systems on your data. Writes JSON results and an HTML report."""

import argparse
from pathlib import Path

from trimetric.cli import options
from trimetric.cli.terminal import write_text
from trimetric.evaluation.arms import ARMS

CACHE = "trimetric-eval.cache"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="DATA", help="JSON Lines or CSV: question, context, answer"
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("trimetric-eval.json"), help="the report goes beside it"
    )
    parser.add_argument("--rows", type=int, help="take only the first so many")
    parser.add_argument("--arms", nargs="+", choices=ARMS, help="by default, all that the install can run")
    parser.add_argument("--ratios", nargs="*", type=float, help="for the sweep; with no value there is none")
    parser.add_argument(
        "--paper-encoder", help="an LLMLingua-2 checkpoint for the paper's arms, in place of XLM-R large"
    )
    options.add_settings(parser)
    options.add_engine(parser, required=False)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from trimetric.evaluation import evaluate

    output, report = arguments.output, arguments.output.with_suffix(".html")
    options.check_output("--output", output, ".json", arguments.files)
    if arguments.model is None and options.given(arguments, options.ENGINE_OPTIONS):
        raise ValueError("the engine's options need --model")
    evaluation = evaluate(
        arguments.files,
        engine=options.engine_from(arguments) if arguments.model else None,
        compressor=options.compressor_from(arguments),
        cache=output.with_name(CACHE),
        **options.given(arguments, ("rows", "arms", "ratios", "paper_encoder")),
    )
    evaluation.save(output)
    report.write_text(evaluation.to_html(), encoding="utf-8")
    write_text(f"{evaluation}\nWrote {output} and {report}.\n")
