"""Finds a model's files, in a folder or on the Hugging Face hub."""

from pathlib import Path

_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors", "*/model.safetensors"]  # never pickles or code


def source_folder(name: str) -> str:
    """A local folder as it is, or a hub model, downloaded with a progress bar the first time."""
    from huggingface_hub import snapshot_download

    return name if Path(name).is_dir() else str(snapshot_download(name, allow_patterns=_FILES))
