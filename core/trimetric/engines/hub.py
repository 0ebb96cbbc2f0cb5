"""Finds a model's files, in a folder or on the Hugging Face hub."""

from pathlib import Path
from typing import Any

_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors", "*/model.safetensors"]  # never pickles or code

# The commits of the default models, so that a change on the hub changes nobody's output.
PINNED_REVISIONS = {
    "cross-encoder/ms-marco-TinyBERT-L2-v2": "81d1926f67cb8eee2c2be17ca9f793c7c3bd20cc",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank": "5f0c82792b7ea14c6484e015b6a072009496b7f2",
    "microsoft/llmlingua-2-xlm-roberta-large-meetingbank": "ebaba9b0e874dadd3003ffcff828e4397e568089",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}


def turn_off_hub_telemetry() -> None:
    """The hub's client reports on its downloads by default. It reads the variable for that only as it is imported."""
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True


def source_folder(name: str, **hub_options: Any) -> str:
    """Return a local folder as it is, or download a hub model and return where it is kept."""
    from huggingface_hub import snapshot_download

    if Path(name).is_dir():
        return name
    turn_off_hub_telemetry()
    options: dict[str, Any] = {"revision": PINNED_REVISIONS.get(name)} | hub_options
    return str(snapshot_download(name, allow_patterns=_FILES, **options))
