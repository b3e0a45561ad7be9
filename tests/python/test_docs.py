"""Runs the Python that the documents show, each document's blocks as one script."""

import re

import pytest
from support import ROOT, python

DOCUMENTS = [file for file in [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")] if "```python" in file.read_text()]


def case_of(document):
    needs_more = re.search(r"^import (torch|lhotse|datasets)$", document.read_text(), re.MULTILINE)
    return pytest.param(document, id=document.name, marks=[pytest.mark.full] if needs_more else [])


@pytest.mark.parametrize("document", list(map(case_of, DOCUMENTS)))
def test_the_python_blocks_run(document, tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```", document.read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    python("\n".join(blocks), tmp_path)
