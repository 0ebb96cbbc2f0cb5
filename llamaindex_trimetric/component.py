"""Makes a LlamaIndex component with strict keywords storable."""

from typing import Any

from pydantic import BaseModel, model_validator


class StoredWhole(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _accept_serialised(cls, values: Any) -> Any:
        """`to_dict` adds the class's name, which is no keyword."""
        return {key: value for key, value in values.items() if key != "class_name"} if type(values) is dict else values

    def __getstate__(self) -> dict[str, Any]:
        # LlamaIndex's version deletes what it cannot pickle from the live object, and `render` would be lost.
        return BaseModel.__getstate__(self)
