"""The example scorer, with a real recogniser. The model comes from the Hugging Face hub."""

import csv
import shlex
import sys

import pytest
import sonoloom
from support import ROOT, chain_of, run_cli

pytestmark = pytest.mark.full
MODEL = "openai/whisper-tiny"


def test_whisper_hears_the_clean_clips_and_fails_in_noise(tmp_path):
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(MODEL, allow_patterns=["config.json", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"{MODEL} cannot be downloaded: {error}")
    english = sonoloom.demo_path("speakers.csv").read_text().splitlines()[:7]
    (tmp_path / "list.csv").write_text("\n".join(english))
    chain_of({"type": "AddGaussianSNR", "id": "noise"}, {"type": "Normalize"}).save(tmp_path / "chain.json")
    scorer = shlex.join([sys.executable, str(ROOT / "resources/scorers/hugging_face.py"), MODEL, "--language", "en"])
    options = ["--audio-root", sonoloom.demo_path(), "--sweep", "noise.snr_db=-20", "--clips", 3]
    done = run_cli(
        "evaluate",
        tmp_path / "chain.json",
        tmp_path / "list.csv",
        tmp_path,
        *options,
        "--scorer",
        f"tiny={scorer}",
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    clean, noisy = csv.DictReader((tmp_path / "summary.csv").read_text().splitlines())
    assert float(clean["wer"]) < 0.4
    assert float(noisy["wer"]) > 0.8
