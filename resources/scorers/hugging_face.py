"""A scorer for `sonoloom-cli evaluate` that runs a Hugging Face speech recogniser or audio classifier.

Usage: python3 hugging_face.py MODEL [--language LANGUAGE]
MODEL is a name on the hub, such as openai/whisper-tiny, or a folder. Needs: pip install transformers torch soundfile soxr
"""

import argparse
import json
import sys
from typing import Any

try:
    import soundfile
    import soxr
    from transformers import AutoConfig, pipeline
except ImportError as error:
    sys.exit(f"{error}. Run: {sys.executable} -m pip install transformers torch soundfile soxr")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--language", help="for Whisper, which otherwise guesses it for each clip")
    options = parser.parse_args()
    # Only answers may reach the standard output.
    answers, sys.stdout = sys.stdout, sys.stderr

    config = AutoConfig.from_pretrained(options.model)
    classifies = any(name.endswith("Classification") for name in config.architectures or [])
    model = pipeline("audio-classification" if classifies else "automatic-speech-recognition", model=options.model)
    rate = model.feature_extractor.sampling_rate

    for line in sys.stdin:
        request = json.loads(line)
        samples, given_rate = soundfile.read(request["path"], dtype="float32", always_2d=True)
        mono = soxr.resample(samples.mean(axis=1), given_rate, rate)
        settings: dict[str, Any] = {}
        if config.model_type == "whisper":
            # Whisper needs timestamps beyond 30 s. In noise it may repeat itself, so its text is bounded by the length.
            tokens = min(400, 20 + 10 * len(mono) // rate)
            generation = {"language": options.language, "num_beams": 1, "max_new_tokens": tokens}
            settings = {"return_timestamps": len(mono) > 30 * rate, "generate_kwargs": generation}
        result = model(mono, **settings)
        answer = (
            {"label": result[0]["label"], "confidence": result[0]["score"]} if classifies else {"text": result["text"]}
        )
        print(json.dumps({"id": request["id"], **answer}), file=answers, flush=True)


if __name__ == "__main__":
    main()
