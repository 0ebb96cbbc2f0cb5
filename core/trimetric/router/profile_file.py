"""Calibrated profiles on disk. Every later release has to read what any earlier one wrote."""

import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from trimetric.router.profiles import Profile, ProfileName

FORMAT = 1


def write_profile(path: Path, profile: Profile, calibration: dict[str, Any]) -> None:
    """`calibration` is the record of how the figures came about; routing does not read it."""
    partial = path.with_name(path.name + ".partial")
    content = {"format": FORMAT, "profile": asdict(profile), "calibration": calibration}
    partial.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    partial.replace(path)


def read_profile(path: str | PathLike[str]) -> Profile:
    try:
        content = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise ValueError(f"{str(path)!r} is none of {get_args(ProfileName)}, nor a file ({error.strerror})") from None
    except ValueError as error:
        raise ValueError(f"{path} is not JSON ({error})") from None
    if not isinstance(content, dict) or not {"format", "profile"} <= content.keys():
        raise ValueError(f"{path} was not written by `trimetric calibrate`")
    if content["format"] != FORMAT:
        raise ValueError(f"{path} has format {content['format']!r}, and this release reads {FORMAT}; upgrade Trimetric")
    try:
        return TypeAdapter(Profile).validate_python(content["profile"])
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
