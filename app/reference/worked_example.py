"""Reads examples.json, and runs its examples on the demo audio. README.md describes the keys."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import sonoloom

FOLDER = Path(__file__).resolve().parent
PICTURES = FOLDER.parents[1] / "docs/images/transforms"
FILTERBANKS = ("KaldiFbank", "LibrosaMel")


@dataclass(frozen=True)
class Example:
    type: str
    step: dict[str, Any]
    caption: str
    views: tuple[str, ...] = ()
    clip: str = "speech/ferry.flac"
    seed: int = 0
    zoom: tuple[float, float] | None = None

    @property
    def picture(self) -> Path:
        return PICTURES / f"{self.type}.png"

    @property
    def picture_inputs(self) -> str:
        """All that decides the picture. The PNG file holds this text, so a test can tell that it is out of date."""
        return json.dumps({key: value for key, value in asdict(self).items() if key != "caption"})

    def before(self) -> sonoloom.Result:
        """The clip itself; or, for a step that changes features, the features without it."""
        changes_features = self.step["type"] in FILTERBANKS and self.type not in FILTERBANKS
        return self._run({"features": {**self.step, "transforms": []}} if changes_features else {})

    def after(self) -> sonoloom.Result:
        return self._run({"features": self.step} if self.step["type"] in FILTERBANKS else {"transforms": [self.step]})

    def _run(self, chain: dict[str, Any]) -> sonoloom.Result:
        return sonoloom.Chain.from_dict({"transforms": [], **chain})(sonoloom.demo_path(self.clip), seed=self.seed)


def load_examples() -> list[Example]:
    return [Example(name, **entry) for name, entry in json.loads((FOLDER / "examples.json").read_text()).items()]
