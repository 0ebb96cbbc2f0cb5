"""Keeps tokens and keys inside `SecretStr` until they are used, so that no repr, tracer or error shows one."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr

from trimetric.errors import EngineError

# All text under an option with such a name is secret. `tokenizer` and `max_num_batched_tokens` are not among them.
_SECRET_NAME = re.compile(r"(^|[_-])(token|key|secret|password|credentials?|auth|headers|query|proxy|proxies)$", re.I)
_SHORTEST_SECRET = 6  # anything shorter, such as a header's "1", turns up in messages by chance


def fit_for_header(secret: str) -> str:
    """A secret that was read from a file ends in a line break. An HTTP library would quote it as it refused it."""
    if not (secret.isascii() and secret.strip().isprintable()):
        raise ValueError("a token or key must be one line of ASCII text")
    return secret.strip()


def _without_login(url: str) -> str:
    parts = urlsplit(url)
    if "@" in parts.netloc or parts.query:
        raise ValueError(
            "it must hold no login and no query; use api_key, or the default_headers or default_query option"
        )
    return url


def _concealed(value: Any, is_secret: bool = False) -> Any:
    if isinstance(value, Mapping):
        return {
            name: _concealed(each, is_secret or bool(_SECRET_NAME.search(str(name)))) for name, each in value.items()
        }
    return SecretStr(value) if is_secret and isinstance(value, str) else value


Credential = Annotated[SecretStr, AfterValidator(lambda secret: SecretStr(fit_for_header(secret.get_secret_value())))]
ServerUrl = Annotated[str, AfterValidator(_without_login)]
BackendOptions = Annotated[dict[str, Any], AfterValidator(lambda options: _concealed(options))]


def revealed(value: Any) -> Any:
    """Return the value as a backend takes it, with each secret as plain text."""
    if isinstance(value, Mapping):
        return {name: revealed(each) for name, each in value.items()}
    return value.get_secret_value() if isinstance(value, SecretStr) else value


@contextmanager
def errors_without(*holders: object) -> Iterator[None]:
    """Replace an error that quotes a secret of these values, as a server's refusal of a key may do."""
    try:
        yield
    except Exception as error:
        secrets = [word for text in _secrets(dict(enumerate(holders))) for word in text.split()[-1:]]
        secrets = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        if not any(secret in str(cause) for cause in _causes(error) for secret in secrets):
            raise
        message = re.sub("|".join(map(re.escape, secrets)), "**********", f"{type(error).__name__}: {error}")
        raise EngineError(message) from None


def _secrets(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, Mapping):
        for each in value.values():
            yield from _secrets(each)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ if error.__suppress_context__ else error.__context__
