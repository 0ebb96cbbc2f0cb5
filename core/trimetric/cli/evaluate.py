"""Find out on your own data whether Trimetric beats truncation and top chunks, and which setting to use."""

import argparse
from contextlib import suppress
from pathlib import Path

from trimetric.cli import options
from trimetric.cli.terminal import write_text
from trimetric.evaluation import Evaluation, evaluate
from trimetric.evaluation.advice import ACCEPTED_LOSS
from trimetric.evaluation.arms import ARMS
from trimetric.evaluation.baselines import DEFAULT_RERANKER
from trimetric.stored import unused_path

RESULTS = Path("trimetric-eval.json")
CACHE = "trimetric-eval.cache"
_PASSED_ON = ("accepted_loss", "rows", "arms", "paper", "paper_encoder", "confidences", "ratios", "budgets")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="DATA", help="rows of question, context and answer")
    parser.add_argument("-o", "--output", type=Path, help=f"the results; by default {RESULTS}, or the next free name")
    parser.add_argument("--html", type=Path, metavar="FILE", help="the report; by default it goes beside the results")
    parser.add_argument("--rows", type=int, help="take only the first so many")
    options.add_settings(parser)

    arms = parser.add_argument_group("what Trimetric is compared with")
    arms.add_argument(
        "--reranker",
        dest="rival_reranker",  # `reranker` would be taken for the compressor's own keyword
        nargs="?",
        const=DEFAULT_RERANKER,
        metavar="MODEL",
        help=f"add a reranker; by default {DEFAULT_RERANKER}",
    )
    arms.add_argument("--paper", action="store_true", help="add the arms and tables of arXiv 2609.17564")
    arms.add_argument("--paper-encoder", metavar="MODEL", help="a smaller LLMLingua-2 checkpoint for those arms")
    arms.add_argument("--arms", nargs="+", choices=ARMS, metavar="ARM", help=f"run only these, of {', '.join(ARMS)}")

    sweep = parser.add_argument_group("the recommended setting", "If you name any values to try, no others are tried.")
    sweep.add_argument(
        "--accepted-loss", type=float, metavar="POINTS", help=f"against no compression; by default {ACCEPTED_LOSS:g}"
    )
    sweep.add_argument("--confidences", nargs="*", type=float, metavar="P", help="values of --confidence to try")
    sweep.add_argument("--ratios", nargs="*", type=float, metavar="SHARE", help="values of --ratio to try")
    sweep.add_argument("--budgets", nargs="*", type=int, metavar="TOKENS", help="values of --max-tokens to try")
    options.add_engine(parser, required=False)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    output = arguments.output or RESULTS
    if arguments.output:
        options.check_output("--output", output, ".json", arguments.files)
    if arguments.html:
        options.check_output("--html", arguments.html, ".html", arguments.files)
    if arguments.model is None and options.given(arguments, options.ENGINE_OPTIONS):
        raise ValueError("the engine's options need --model")
    evaluation = evaluate(
        arguments.files,
        compressor=options.compressor_from(arguments),
        engine=options.engine_from(arguments) if arguments.model else None,
        reranker=arguments.rival_reranker,
        cache=output.with_name(CACHE),
        **options.given(arguments, _PASSED_ON),
    )
    output = arguments.output or unused_path(RESULTS)
    report = arguments.html or _report_beside(output)
    evaluation.save(output)
    report.write_text(evaluation.to_html(), encoding="utf-8")
    write_text(f"{evaluation}\nWrote the results to {output} and the report to {report}.\n")


def _report_beside(output: Path) -> Path:
    """A page that is there already is replaced only if it is the untouched report of the results being replaced."""
    report = output.with_suffix(".html")
    with suppress(OSError, ValueError):
        if report.read_text(encoding="utf-8") == Evaluation.load(output).to_html():
            return report
    return unused_path(report)
