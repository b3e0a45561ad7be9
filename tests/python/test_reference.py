"""Runs the examples of docs/transforms.md, and checks that each picture was drawn from its example."""

import runpy

import numpy as np
import pytest
from support import ROOT

EXAMPLES = runpy.run_path(str(ROOT / "app/reference/worked_example.py"))["load_examples"]()
PICTURED = [example for example in EXAMPLES if example.views]


def each(examples):
    return pytest.mark.parametrize("example", examples, ids=lambda example: example.type)


def types_in(step):
    return {step["type"]}.union(*map(types_in, step.get("transforms", [])))


@each(EXAMPLES)
def test_an_example_runs_its_step_without_a_warning(example):
    record = example.after().record
    assert example.type in types_in(example.step) & {step["type"] for step in record["steps"]}
    assert record["warnings"] == []


@each(PICTURED)
def test_a_picture_is_of_its_example_and_of_a_change(example):
    is_current = example.picture_inputs.encode() in example.picture.read_bytes()
    assert is_current, f"Run scripts/update-reference {example.type}"
    assert not np.array_equal(example.before().samples, example.after().samples)
