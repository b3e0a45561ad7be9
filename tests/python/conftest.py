"""Puts the package that the build made on the path, for this process and those that it starts."""

import os
import sys
from pathlib import Path

PACKAGES = Path(__file__).resolve().parents[2] / "build/python"
sys.path.insert(0, str(PACKAGES))
os.environ["PYTHONPATH"] = os.pathsep.join([str(PACKAGES), str(Path(__file__).parent)])


def pytest_configure(config):
    """Many tests use odd clips or one seed on purpose. test_warnings.py sets filters of its own."""
    config.addinivalue_line("filterwarnings", "ignore::sonoloom.SonoloomWarning")
