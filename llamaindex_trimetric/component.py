"""Makes a LlamaIndex component with strict keywords storable."""

import json
from typing import Any

from pydantic import BaseModel, SecretStr, model_validator


class StoredWhole(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _accept_serialised(cls, values: Any) -> Any:
        """`to_dict` adds the class's name, which is no keyword."""
        return {key: value for key, value in values.items() if key != "class_name"} if type(values) is dict else values

    def to_json(self, **kwargs: Any) -> str:
        """Keys and tokens are stored as null, so pass them to `from_json` again."""
        return json.dumps(self.model_dump(**kwargs), default=_left_out)

    def __getstate__(self) -> dict[str, Any]:
        # LlamaIndex's version deletes what it cannot pickle from the live object, and `render` would be lost.
        return BaseModel.__getstate__(self)


def _left_out(value: object) -> None:
    if not isinstance(value, SecretStr):
        raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")
