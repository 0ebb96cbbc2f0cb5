"""What every view of a result says, whatever it is drawn with."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from trimetric.text.protected import Span

if TYPE_CHECKING:
    from trimetric.result import Report, Result

_FOLD, _FOLDED_END = 1500, 400  # characters


class Marked(NamedTuple):
    title: str
    text: str
    spans: Sequence[Span]  # the slices that were kept

    def runs(self, fold: bool) -> Iterator[tuple[bool, str]]:
        """Whether each stretch was kept, and its text. With `fold`, a long dropped one loses its middle."""
        done = 0
        for start, end in [*self.spans, (len(self.text), len(self.text))]:
            dropped = self.text[done:start]
            if fold and len(dropped) > _FOLD:
                hidden = len(dropped) - 2 * _FOLDED_END
                dropped = f"{dropped[:_FOLDED_END]} ⟨{hidden:,} more characters⟩ {dropped[-_FOLDED_END:]}"
            yield from ((is_kept, run) for is_kept, run in ((False, dropped), (True, self.text[start:end])) if run)
            done = end


def marked_chunks(result: "Result", names: Sequence[str] = ()) -> Iterator[Marked]:
    kept = {chunk.index: chunk for chunk in result.chunks}
    dropped = {each.index: each for each in result.report.dropped}
    for index, text in enumerate(result.source):
        name = names[index] if names else f"chunk {index}"
        if chunk := kept.get(index):
            if chunk.spans or not chunk.text:
                yield Marked(name, text, chunk.spans)
            else:
                yield Marked(f"{name}, replaced by this", chunk.text, [(0, len(chunk.text))])
        else:
            original = dropped[index].duplicate_of
            yield Marked(
                f"{name}, {dropped[index].reason}{'' if original is None else f' of chunk {original}'}", text, []
            )


def facts(report: "Report", query: str = "") -> dict[str, str]:
    signals, guard = report.signals, report.guard
    verdict = ["passed" if guard.passed else f"failed on {', '.join(guard.failures)}"]
    verdict += [f"an estimated {guard.evidence:.0%} of the evidence kept"] if guard.evidence is not None else []
    verdict += [f"target raised {guard.relaxations} time{'s' * (guard.relaxations > 1)}"] if guard.relaxations else []
    lines = {
        "query": query,
        "tokens": f"{report.tokens_in:,} → {report.tokens_out:,} (target {report.target_tokens:,})",
        "route": f"{report.route}: {report.reason}",
        "signals": f"{signals.words:,} words, keyword density {signals.keyword_density:.3f}, "
        f"type-token ratio {signals.type_token_ratio:.2f}" * bool(signals.words),
        "guard": "; ".join(verdict),
        "fallbacks": "; ".join(report.fallbacks),
    }
    return {name: line for name, line in lines.items() if line}
