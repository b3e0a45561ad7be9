"""Runs every layout through every kind of change, and checks what the new list says against the outputs' own audio."""

import re

import pytest
import sonoloom
from layouts import LAYOUTS, WORDS, read_wav, words_heard
from support import chain_of

SPEED = {"type": "Speed", "factor": 1.25}
CROP = {"type": "AdjustDuration", "duration_seconds": 2.0}
RESAMPLE = {"type": "Resample", "sample_rate": 8000}
TAP = [{"type": "Tap"}, {"type": "Gain", "gain_db": -3}]
# Each has its steps, its options, and whether all the words are still heard in order.
JOBS = {
    "nothing": ([], {}, True),
    "speed": ([SPEED], {}, True),
    "rate": ([RESAMPLE], {}, True),
    "tap": ([*TAP, SPEED], {}, True),
    "trim": ([{"type": "Trim"}], {}, True),
    "shift within silence": ([{"type": "Shift", "shift": 0.1, "shift_unit": "seconds"}], {}, True),
    "shift round the end": ([{"type": "Shift", "shift": 0.5}], {}, False),
    "crop": ([CROP], {"copies": 4}, False),
    "segments": ([], {"segment": 1.3}, False),
    "all": ([*TAP, SPEED, CROP, RESAMPLE], {"segment": 3, "segment_hop": 1, "segment_min": 2.8, "copies": 2}, False),
}


def pattern_of_words(heard, pitch):
    """The words of which most is heard, in order. One of which about half is heard may be listed or not."""
    shares = [(word, (end - start) * pitch / (WORDS[word][2] - WORDS[word][1])) for word, start, end in heard]
    return "".join(f"{word} " if share > 0.55 else f"({word} )?" for word, share in shares if share > 0.45)


def check_events(events, heard):
    audible = [event for event in events if event[2] - event[1] > 0.03]
    assert {event[0] for event in audible} >= {word for word, start, end in heard if end - start > 0.36}
    for word, start, end in audible:
        assert (word, pytest.approx(start, abs=0.015), pytest.approx(end, abs=0.015)) in heard


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_all_that_a_list_says_is_true_of_the_audio(layout, job, tmp_path):
    layout = layout()
    steps, options, keeps_words = JOBS[job]
    pitch = layout.pitch * (1.25 if SPEED in steps else 1)
    source = layout.make(tmp_path / "in")

    done = sonoloom.batch(chain_of(*steps), source, tmp_path / "out", threads=1, **options)

    claims = list(layout.read(tmp_path / "out"))
    assert done.failed == 0 and len(claims) == done.written > 0
    for claim in claims:
        samples, rate = read_wav(claim.path)
        heard = words_heard(samples, rate, pitch)
        assert rate == (8000 if RESAMPLE in steps else 16000) and claim.rate in (None, rate)
        assert claim.seconds == pytest.approx([len(samples) / rate] * len(claim.seconds), abs=6e-4)
        assert claim.frames == [len(samples)] * len(claim.frames)
        if keeps_words:
            assert " ".join(word for word, *_ in heard) == layout.words and claim.text in (None, layout.words)
        elif claim.text and claim.events is None:
            assert claim.text.split() == [word for word, *_ in heard]
        elif claim.text is not None and claim.events is not None:
            assert re.fullmatch(pattern_of_words(heard, pitch), "".join(f"{word} " for word in claim.text.split()))
        if claim.events is not None:
            check_events(claim.events, heard)
        if claim.tap is not None:
            tapped, tap_rate = read_wav(claim.tap)
            assert tap_rate == rate and tapped == pytest.approx(samples, abs=1e-3)
    assert all((claim.tap is not None) == (layout.lists_taps and TAP[0] in steps) for claim in claims)
    lost_text = any(claim.text == "" and claim.events is None for claim in claims)
    assert any("no text" in note for note in done.notes) == lost_text


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_comes_out_goes_in_again_and_resumes(layout, tmp_path):
    layout = layout()
    source = layout.make(tmp_path / "in")
    first = sonoloom.batch(chain_of(SPEED), source, tmp_path / "out", copies=2)
    made = first.data_set or tmp_path / "out/000.tar"
    listed = made.read_bytes()

    again = sonoloom.batch(chain_of(SPEED), source, tmp_path / "out", copies=2)
    second = sonoloom.batch(chain_of(), made, tmp_path / "second")

    assert (again.kept, again.notes, made.read_bytes()) == (2, first.notes, listed)
    assert (second.written, second.failed) == (2, 0) and second.audio_seconds == pytest.approx(
        first.audio_seconds, abs=2e-3
    )
