"""Views as HTML, in colours that suit a light or a dark theme."""

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping

from trimetric.display.view import Marked, Passage, View
from trimetric.text.tokens import without_surrogates

_STYLE = """
.trimetric { font: 14px/1.55 system-ui, sans-serif; max-width: 68rem }
.trimetric h2 { font-size: 22px; line-height: 1.3; margin: 0 0 .7em }
.trimetric h3 { font-size: 15px; margin: 1.5em 0 .4em }
.trimetric p { margin: .4em 0 }
.trimetric dl { display: grid; grid-template-columns: max-content 1fr; gap: .25em 1em; margin: 0 0 .8em }
.trimetric dt, .trimetric dd { float: none; width: auto; margin: 0; padding: 0; overflow-wrap: anywhere }
.trimetric dt { font-weight: 600 }
.trimetric figure { margin: .7em 0; padding-left: .8em; border-left: 3px solid #8886 }
.trimetric figcaption { font-size: 12px; font-weight: 600; overflow-wrap: anywhere }
.trimetric .text { white-space: pre-wrap; overflow-wrap: anywhere }
.trimetric .output { padding: .6em .8em; border-radius: 6px; background: #8882; max-height: 26em; overflow-y: auto }
.trimetric .passage { display: flex; flex-wrap: wrap; gap: 0 1.2em; padding: .2em 0 }
.trimetric .passage + .passage { border-top: 1px solid #8883 }
.trimetric .passage small { flex: 0 0 20em; font-size: 12px; padding-top: 2px }
.trimetric .passage .text { flex: 1 1 22em }
.trimetric mark { color: inherit; background: #2ea04340; border-bottom: 2px solid #2ea043 }
.trimetric del { text-decoration: none; opacity: .66 }
.trimetric summary { cursor: pointer; padding: .15em 0; overflow-wrap: anywhere }
.trimetric details[open] > :not(summary) { margin: .4em 0 1.5em 1.1em }
.trimetric .wide { overflow-x: auto }
.trimetric table { border-collapse: collapse; font-variant-numeric: tabular-nums }
.trimetric th, .trimetric td { padding: .3em .7em; text-align: right; border-bottom: 1px solid #8885 }
.trimetric td { white-space: nowrap }
.trimetric tr > :first-child { text-align: left; padding-left: 0 }
.trimetric svg { max-width: 100%; height: auto }
"""


class Viewable(ABC):
    """A result that shows itself in a notebook, and as a page."""

    __slots__ = ()

    @abstractmethod
    def view(self) -> View:
        """Return what was kept and dropped, and why."""

    def to_html(self) -> str:
        """Return the view as a page that needs no other file."""
        return view_page(self.view())

    def _repr_html_(self) -> str:
        return fragment(explanation(self.view(), fold=True))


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


def view_page(view: View) -> str:
    return page("Trimetric", fragment(explanation(view, fold=False)))


def definitions(lines: Mapping[str, str]) -> str:
    return f"<dl>{''.join(f'<dt>{escape(name)}</dt><dd>{escape(line)}</dd>' for name, line in lines.items())}</dl>"


def explanation(view: View, fold: bool) -> str:
    parts = [definitions(view.facts)]
    if view.output is not None:
        parts.append(f'<h3>What the model gets</h3><div class="text output" dir="auto">{escape(view.output)}</div>')
    if view.texts:
        parts.append(f"<h3>What was <mark>kept</mark> and <del>dropped</del></h3><p>{escape(view.legend)}</p>")
        parts += (_figure(marked, fold) for marked in view.texts)
    return f"<div>{''.join(parts)}</div>"


def _figure(marked: Marked, fold: bool) -> str:
    passages = "".join(map(_passage, marked.passages(fold)))
    return f"<figure><figcaption>{escape(marked.title)}</figcaption>{passages}</figure>"


def _passage(passage: Passage) -> str:
    reason = f"<small>{escape(passage.reason)}</small>" if passage.reason else ""
    runs = (
        f"<mark>{escape(text)}</mark>" if is_kept else f"<del>{escape(text)}</del>" for is_kept, text in passage.runs
    )
    return f'<div class="passage">{reason}<div class="text" dir="auto">{"".join(runs)}</div></div>'
