"""Shows what was kept and what was dropped, as HTML whose colours suit any theme."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from trimetric.text.protected import Span
from trimetric.text.tokens import without_surrogates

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


_STYLE = """
.trimetric { font: 14px/1.55 system-ui, sans-serif; max-width: 68rem }
.trimetric dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1em; margin: 0 0 .8em }
.trimetric dt, .trimetric dd { float: none; width: auto; margin: 0; padding: 0; overflow-wrap: anywhere }
.trimetric dt { font-weight: 600 }
.trimetric figure { margin: .7em 0; padding-left: .8em; border-left: 3px solid #8886 }
.trimetric figcaption { font-size: 12px; font-weight: 600 }
.trimetric figure div { white-space: pre-wrap; overflow-wrap: anywhere }
.trimetric mark { color: inherit; background: #2ea04340; border-bottom: 2px solid #2ea043 }
.trimetric del { text-decoration: none; opacity: .66 }
.trimetric .wide { overflow-x: auto }
.trimetric table { border-collapse: collapse; font-variant-numeric: tabular-nums }
.trimetric th, .trimetric td { padding: .3em .7em; text-align: right; border-bottom: 1px solid #8885 }
.trimetric td { white-space: nowrap }
.trimetric tr > :first-child { text-align: left; padding-left: 0 }
.trimetric svg { max-width: 100%; height: auto }
"""


def escape(text: str) -> str:
    return html.escape(without_surrogates(text))


def fragment(body: str) -> str:
    """The two further classes stop a notebook from reading $…$ as mathematics."""
    return f'<style>{_STYLE}</style><div class="trimetric tex2jax_ignore mathjax_ignore">{body}</div>'


def page(title: str, body: str) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        f"<title>{escape(title)}</title>"
        "<style>:root { color-scheme: light dark } body { margin: 2em auto; padding: 0 1em; max-width: 68rem }</style>"
        f"<body>{body}</body></html>\n"
    )


def definitions(lines: Mapping[str, str]) -> str:
    return f"<dl>{''.join(f'<dt>{escape(name)}</dt><dd>{escape(line)}</dd>' for name, line in lines.items())}</dl>"


def figures(texts: Iterable[Marked], fold: bool) -> str:
    parts = []
    for marked in texts:
        parts.append(f'<figure><figcaption>{escape(marked.title)}</figcaption><div dir="auto">')
        for is_kept, run in marked.runs(fold):
            parts.append(f"<mark>{escape(run)}</mark>" if is_kept else f"<del>{escape(run)}</del>")
        parts.append("</div></figure>")
    return "".join(parts)


def explanation(lines: Mapping[str, str], texts: Iterable[Marked], fold: bool) -> str:
    return fragment(f"{definitions(lines)}<mark>kept</mark> <del>dropped</del>{figures(texts, fold)}")
