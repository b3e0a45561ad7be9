"""The JSON file in which a stage of the GPU check keeps its findings. It is whole whenever the stage is stopped."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class Skipped(Exception):
    """This machine lacks something that the stage needs."""


def load(file: Path) -> Json:
    return dict(json.loads(file.read_bytes())) if file.exists() else {}


def save(file: Path, content: Json) -> None:
    partial = file.with_name(file.name + ".part")
    partial.write_text(json.dumps(content, indent=1) + "\n")
    partial.replace(file)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:1000]
