"""AirAbsorption, and the names of its tables."""

import math

from sonoloom.audiomentations import AirAbsorption

__all__ = ["AirAbsorption", "get_temperature_humidity_key", "next_power_of_2"]


def next_power_of_2(x: int) -> int:
    return 1 << max(x - 1, 0).bit_length()


def get_temperature_humidity_key(temperature: float, humidity: float) -> str:
    """Such as "20C_50-70%". A humidity on the border of two tables is in the drier one."""
    driest = 30 + 20 * max(0, math.ceil((humidity - 50) / 20))
    return f"{int(temperature)}C" + (f"_{driest}-{driest + 20}%" if 30 <= humidity <= 90 else "")
