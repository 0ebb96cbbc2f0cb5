"""Settings that a library reads only from environment variables."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


@contextmanager
def temporary_environment(values: Mapping[str, str], also_restore: tuple[str, ...] = ()) -> Iterator[None]:
    """Set these variables for the block, and then put back what was there.

    `also_restore` holds the prefixes of variables that the block itself sets. Other threads' changes are left alone.
    """
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        for name in before.keys() | os.environ.keys():
            if name in values or name.startswith(also_restore):
                if name in before:
                    os.environ[name] = before[name]
                else:
                    os.environ.pop(name, None)
