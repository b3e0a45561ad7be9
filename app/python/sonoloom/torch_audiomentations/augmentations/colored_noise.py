"""AddColoredNoise."""

from typing import ClassVar

from sonoloom._errors import UsageError
from sonoloom._schemas import Step
from sonoloom.torch_audiomentations._transform import EngineTransform


class AddColoredNoise(EngineTransform):
    """Adds noise that is white at an `f_decay` of 0, darker above and brighter below."""

    _arguments: ClassVar = {"min_snr_in_db": 3.0, "max_snr_in_db": 30.0, "min_f_decay": -2.0, "max_f_decay": 2.0}
    _ranges: ClassVar = {"snr_in_db": "snr_db", "f_decay": "ramp_exponent"}

    def _step(self, frames: int, rate: int) -> Step:
        if self.min_f_decay > self.max_f_decay:
            raise UsageError("AddColoredNoise: min_f_decay is over max_f_decay.")
        given = self._own_arguments()
        decays = [given.pop("min_f_decay"), given.pop("max_f_decay")]
        return {**self._imported(**given), "spectrum": "ramp", "ramp_exponent": decays}
