"""Runs the manual's examples and follows its links. docs/internals/testing.md says which code blocks are run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import sonoloom
from support import ROOT, python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = r"^```(\w*)\n(.*?)^```$"


def blocks_of(page, language):
    return [code for kind, code in re.findall(BLOCK, page.read_text(), re.MULTILINE | re.DOTALL) if kind == language]


def chains_of(page):
    return [code for code in blocks_of(page, "json") if '"sonoloom": 1' in code]


def prose_of(page):
    return re.sub(BLOCK, "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def case_of(page, marks=()):
    return pytest.param(page, id=str(page.relative_to(ROOT)), marks=marks)


def python_case_of(page):
    needs_more = re.search(r"^import (torch|lhotse|datasets)$", "".join(blocks_of(page, "python")), re.MULTILINE)
    return case_of(page, [pytest.mark.full] if needs_more else [])


@pytest.fixture
def readers_folder(page, tmp_path):
    """Has `resources`, and each file that the page tells its reader to save."""
    (tmp_path / "resources").symlink_to(ROOT / "resources")
    for name, _, contents in re.findall(r"\sas\s`([\w.-]+)`:\n\n" + BLOCK, page.read_text(), re.MULTILINE | re.DOTALL):
        (tmp_path / name).write_text(contents)
    return tmp_path


@pytest.mark.parametrize("page", [python_case_of(page) for page in PAGES if blocks_of(page, "python")])
def test_the_python_blocks_run(page, readers_folder):
    python("\n".join(blocks_of(page, "python")), readers_folder)


@pytest.mark.parametrize("page", [case_of(page) for page in PAGES if blocks_of(page, "sh")])
def test_the_shell_blocks_run(page, readers_folder):
    path = os.pathsep.join([str(ROOT / "build/bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-eux", "-o", "pipefail", "-c", "\n".join(blocks_of(page, "sh"))],
        cwd=readers_folder,
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [case_of(page) for page in PAGES if chains_of(page)])
def test_the_chains_load(page, tmp_path):
    for chain in chains_of(page):
        (tmp_path / "chain.json").write_text(chain)
        loaded = sonoloom.Chain.load(tmp_path / "chain.json").to_dict()
        assert loaded["transforms"] or loaded["features"]


@pytest.mark.parametrize("page", list(map(case_of, PAGES)))
def test_the_links_and_pictures_exist(page):
    def exists(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page))
    assert [link for link in links if not exists(link)] == []


def test_the_readme_lists_every_page():
    listed = {ROOT / name for name in re.findall(r"\]\((docs/[^)#]+\.md)\)", PAGES[0].read_text())}
    assert listed == set(PAGES[1:])
