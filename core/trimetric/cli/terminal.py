"""Writes users' text so that it stays text."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """With the characters that a terminal would act on spelled out."""
    return _CONTROL.sub(lambda control: f"\\x{ord(control[0]):02x}", text)


def write_text(text: str) -> None:
    """UTF-8 whatever the locale: exactly to a file or pipe, and harmlessly to a terminal."""
    if sys.stdout.isatty():
        text = printable(text).removesuffix("\n") + "\n"
    write_bytes(text)


def write_bytes(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.flush()
