"""examples/train.py, as a user runs it."""

import math
import os
import re
import subprocess
import sys

import pytest
from support import ROOT


@pytest.mark.full
def test_a_model_learns_through_every_route(tmp_path):
    done = subprocess.run(
        [sys.executable, ROOT / "examples/train.py"],
        cwd=tmp_path,
        env={**os.environ, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    losses = re.findall(r"^(\S+): the loss went from (\S+) to (\S+) in 30 steps$", done.stdout, re.MULTILINE)
    assert len(losses) == 7
    # Guessing among nine speakers gives ln 9.
    assert all(float(first) > 0.8 * math.log(9) and float(last) < 0.5 * math.log(9) for _, first, last in losses), (
        losses
    )
