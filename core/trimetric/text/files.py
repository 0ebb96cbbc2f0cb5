"""A user's file as text. A file that is not UTF-8 text is refused with a message that says what it is."""

import gzip
import io
import zlib
from pathlib import Path

_OTHER_FORMATS = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a zip archive, such as a Word (docx) or Excel (xlsx) file",
    b"\xd0\xcf\x11\xe0": "an old Word (doc) or Excel (xls) file",
    b"{\\rtf": "an RTF document",
    b"PAR1\x15": "a Parquet file",
    b"\x1f\x8b": "gzip data, which is unpacked only from a file whose name ends in .gz",
}


def read_bytes(path: Path, most: int = -1) -> bytes:
    """Return the file's first `most` bytes, or all of them. A file whose name ends in `.gz` is unpacked."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(most)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged, or is not a whole gzip file ({error})") from None


def as_text(content: bytes, name: str) -> str:
    """Every kind of line end becomes `\\n`, so that a file gives the same result wherever it was saved."""
    for signature, kind in _OTHER_FORMATS.items():
        if content.startswith(signature):
            raise ValueError(f"{name} is {kind}; export or extract its content to a text file first")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise ValueError(f"{name} is not UTF-8 text ({error.reason}); save it as UTF-8") from None
    if "\0" in text:
        raise ValueError(f"{name} has NUL bytes, so it is binary or UTF-16; save it as UTF-8 text")
    return text
