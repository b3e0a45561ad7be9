"""Puts the package that the build made on the path, for this process and those that it starts."""

import os
import random
import sys
from pathlib import Path

import numpy as np
import pytest

PACKAGES = str(Path(__file__).resolve().parents[2] / "build/python")
sys.path.insert(0, PACKAGES)
os.environ["PYTHONPATH"] = PACKAGES
os.environ["HF_HUB_OFFLINE"] = "1"  # `datasets` reads it on import.


@pytest.fixture(autouse=True)
def _seeded():
    """The drop-ins and their peers draw from these generators."""
    random.seed(0)
    np.random.seed(0)
