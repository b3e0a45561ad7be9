"""Puts the package that the build made on the path, for this process and those that it starts."""

import os
import random
import sys
from pathlib import Path

import numpy as np
import pytest
from layouts import write_speech

PACKAGES = Path(__file__).resolve().parents[2] / "build/python"
sys.path.insert(0, str(PACKAGES))
os.environ["PYTHONPATH"] = os.pathsep.join([str(PACKAGES), str(Path(__file__).parent)])


def pytest_configure(config):
    """Many tests use odd clips or one seed on purpose. test_warnings.py sets filters of its own."""
    config.addinivalue_line("filterwarnings", "ignore::sonoloom.SonoloomWarning")


@pytest.fixture(autouse=True)
def _seeded():
    """The drop-ins draw from these generators."""
    random.seed(0)
    np.random.seed(0)


@pytest.fixture
def folder(tmp_path):
    """A folder with a.wav and b.wav, for a list to name."""
    write_speech(tmp_path / "a.wav")
    write_speech(tmp_path / "b.wav")
    return tmp_path
