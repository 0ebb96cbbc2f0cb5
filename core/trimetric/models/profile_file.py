"""Calibrated profiles on disk. Every later release has to read what any earlier one wrote."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from trimetric.models.profiles import Profile, ProfileName
from trimetric.stored import first_fault, read_json, write_json

FORMAT = 1


def write_profile(path: Path, profile: Profile, calibration: dict[str, Any]) -> None:
    """`calibration` is the record of how the figures came about; routing does not read it."""
    write_json(path, {"format": FORMAT, "profile": asdict(profile), "calibration": calibration})


def read_profile(path: str | PathLike[str]) -> Profile:
    try:
        return TypeAdapter(Profile).validate_python(read_json(Path(path), "calibrate", FORMAT, "profile")["profile"])
    except OSError as error:
        raise ValueError(f"{str(path)!r} is none of {get_args(ProfileName)}, nor a file ({error.strerror})") from None
    except ValidationError as error:
        raise ValueError(f"{path}: {first_fault(error.errors())}") from None
