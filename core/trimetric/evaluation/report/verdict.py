"""What an evaluation found, in plain sentences."""

from collections.abc import Iterator

from trimetric.evaluation.advice import ACCEPTED_LOSS
from trimetric.evaluation.arms import ARMS, BASELINES, OURS, RAW
from trimetric.evaluation.records import Measurements
from trimetric.evaluation.report.wording import counted, label, listed, quality_of, spelled
from trimetric.evaluation.statistics import SIGNIFICANCE
from trimetric.evaluation.sweep import SIZE_KEYWORDS


def headline(evaluation: Measurements) -> str:
    """It answers one question: at the same size, is Trimetric better than the simple ways?"""
    if OURS not in evaluation.arms:
        return "Trimetric was not one of the arms, so there is no verdict on it."
    if evaluation.arms[OURS].failures == 100:
        return "Trimetric failed on every row. The list of lost rows says why."
    if evaluation.arms[OURS].tokens_saved <= 0:
        return "With these settings Trimetric shortened nothing, so there is nothing to compare. Set a smaller budget."
    rivals = [each for each in evaluation.comparisons if each.against in BASELINES]
    if not rivals:
        return "No baseline ran at Trimetric's size, so these figures do not say whether it is better than one."
    clear = [each for each in rivals if each.p < SIGNIFICANCE]
    beaten = [label(each.against) for each in clear if each.difference.mean > 0]
    winners = [label(each.against) for each in clear if each.difference.mean < 0]
    level = [label(each.against) for each in rivals if each not in clear]
    outcomes = [f"{how} than {listed(names)}" for how, names in (("worse", winners), ("better", beaten)) if names]
    if not outcomes:
        rows = counted(len(evaluation.rows), "row")
        return f"On {rows}, there is no clear difference between Trimetric and {' or '.join(level)} at the same size."
    unclear = f" The difference from {listed(level)} could be chance." if level else ""
    return f"At the same size, Trimetric did {', and '.join(outcomes)}.{unclear}"


def findings(evaluation: Measurements) -> dict[str, str]:
    """Return a short paragraph under each heading that has something to say."""
    paragraphs = {
        "Result": _result(evaluation),
        "Recommended": _recommended(evaluation),
        "The guard": _guard(evaluation),
        "The data": _data(evaluation),
    }
    return {heading: text for heading, sentences in paragraphs.items() if (text := " ".join(sentences))}


def _own_setting(evaluation: Measurements) -> str:
    return spelled({name: value for name in SIZE_KEYWORDS if (value := evaluation.setup.get(name))})


def _result(evaluation: Measurements) -> Iterator[str]:
    qualities = {arm: each for arm in evaluation.arms if (each := quality_of(evaluation, evaluation.arms[arm]))}
    if OURS not in qualities:
        return
    has_reader = evaluation.quality == "f1"
    figures = {arm: f"{each.mean:.1f}" if has_reader else f"{each.mean:.0f}%" for arm, each in qualities.items()}
    outcome = "the answers scored an F1 of {}" if has_reader else "kept the evidence in {} of the rows"
    setting, sent = _own_setting(evaluation) or "no settings", 100 - evaluation.arms[OURS].tokens_saved
    yield f"With {setting}, Trimetric sent {sent:.0f}% of the tokens and {outcome.format(figures[OURS])}."
    if others := [f"{figures[arm]} for {label(arm)}" for arm in (*BASELINES, RAW) if arm in figures]:
        yield f"That compares with {listed(others)}."


def _recommended(evaluation: Measurements) -> Iterator[str]:
    accepted = f"{evaluation.setup.get('accepted_loss', ACCEPTED_LOSS):g}"
    within = f"within {accepted} {'point' if accepted == '1' else 'points'} of no compression"
    if best := evaluation.recommendation:
        replaced = f" in place of {own}" if (own := _own_setting(evaluation)) else ""
        yield "Keep your settings." if best.arm == OURS else f"Use {spelled(best.keywords)}{replaced}."
        sent = 100 - evaluation.arms[best.arm].tokens_saved
        yield f"Of the settings tried, that sent the fewest tokens ({sent:.0f}%) while staying {within}."
        loss = best.loss
        outcome = f"lost {loss.mean:z.1f}" if loss.mean >= 0 else f"gained {-loss.mean:.1f}"
        risk = f"up to {loss.high:.1f}" if loss.high > max(loss.mean, 0) else "more"
        yield f"It {outcome} points on these rows, and could lose {risk} on others like them."
    elif evaluation.recommended_ratio:
        yield f"Use ratio={evaluation.recommended_ratio:g}. It is the smallest ratio tried that stayed {within}."
    elif RAW in evaluation.arms and evaluation.arms.keys() - ARMS.keys():
        yield f"None of the settings tried both saved tokens and stayed {within}."
        yield "The table of other settings shows what each would lose."


def _guard(evaluation: Measurements) -> Iterator[str]:
    if not (check := evaluation.guard):
        return
    if check.estimated > check.held.high:
        yield "Its estimate is too hopeful on your data."
    elif check.estimated < check.held.low:
        yield "Its estimate is too cautious on your data."
    else:
        yield "Its estimate agrees with your data."
    yield (
        f"It expected {check.estimated:.0f}% of {counted(check.outputs, 'output')} to hold the evidence, "
        f"and {check.held.mean:.0f}% did ({check.held.low:.0f}% to {check.held.high:.0f}%, allowing for chance)."
    )
    trials = [row.trials[OURS] for row in evaluation.rows if row.has_evidence and row.trials[OURS].tokens < row.tokens]
    for verb, has_passed in (("passed", True), ("failed", False)):
        if held := [bool(trial.evidence) for trial in trials if trial.guard_passed == has_passed]:
            yield f"It {verb} {counted(len(held), 'shortened output')}, of which {sum(held):,} held the evidence."


def _data(evaluation: Measurements) -> Iterator[str]:
    setup, rows, reader = evaluation.setup, evaluation.rows, evaluation.setup["reader"]
    yield f"This is {counted(len(rows), 'row')} of {listed(setup['data'])}, with the {setup['profile']!r} profile."
    if reader:
        yield f"The reader was {reader['model']}, with a window of {reader['window']:,} tokens."
    if setup.get("reranker"):
        yield f"The reranker was {setup['reranker']}."
    if skipped := setup.get("skipped_rows"):
        lack = "a question or an answer" if reader else "evidence, or of an answer that stands in the context"
        yield f"The run skipped {counted(skipped, 'row')} for lack of {lack}."
    if hopeless := sum(row.has_evidence is False for row in rows):
        yield f"In {counted(hopeless, 'row')} the evidence is not in the context, so no arm could keep it."
    if "top-chunks" in evaluation.arms:
        if any(row.chunks != 1 for row in rows):
            yield "Top chunks assumes that each row lists its best chunk first."
        if single := sum(row.chunks == 1 for row in rows):
            yield f"In {counted(single, 'row')} the context is one text, so top chunks is the same as truncation."
    for reason in setup.get("fallbacks", ()):
        yield f"Some rows went without a model: {reason}."
