"""A table's cell that holds a list, written as JSON or as Python and numpy print it."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from trimetric.evaluation.reading import fields

_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_STRING_AND_GAP = re.compile(rf"""({_STRING})(\s+(?=['"]))?""")
_NOT_A_LITERAL = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)


def cell_value(column: str, cell: str) -> Any:
    """Return the list or object that the cell spells. Any other cell is text, even if it starts with a bracket."""
    if not cell.lstrip().startswith(("[", "{")):
        return cell
    with suppress(*_NOT_A_LITERAL):
        value = _parsed(cell.strip())
        if column in fields.CONTEXT and not _is_list_of_chunks(value):
            return cell
        if column not in (*fields.MESSAGES, *fields.EVIDENCE):
            fields.texts_of(value)
        return value
    return cell


def _is_list_of_chunks(value: Any) -> bool:
    """An object or an array of numbers is one piece of data, such as a tool's output."""
    return isinstance(value, list) and not any(isinstance(item, int | float) for item in value)


def _parsed(cell: str) -> Any:
    with suppress(ValueError):
        return json.loads(cell)
    # numpy prints no commas between strings, and Python would join them into one.
    source = _STRING_AND_GAP.sub(lambda match: match[1] + ("," if match[2] else ""), cell)
    with warnings.catch_warnings(action="ignore"):  # about backslashes in text that is not Python after all
        return ast.literal_eval(_WithoutCalls().visit(ast.parse(source, mode="eval")))


class _WithoutCalls(ast.NodeTransformer):
    """Puts its content in place of a printed object, such as `array([…])` or `Document(page_content=…)`."""

    def visit_Call(self, call: ast.Call) -> Any:
        if call.args:
            return self.visit(call.args[0])
        names: list[ast.expr | None] = [ast.Constant(keyword.arg) for keyword in call.keywords]
        return ast.Dict(names, [self.visit(keyword.value) for keyword in call.keywords])
