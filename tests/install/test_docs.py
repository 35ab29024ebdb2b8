"""The manual's commands and examples run, and its reference names every key."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.cli.main import COMMANDS
from harness.config.validate import keys
from harness.settings.experiment import Experiment

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|yaml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"# (\S+\.(?:yaml|py))\n")  # a block that starts so is a file to save


def blocks(page):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [(kind, text) for kind, text in found if kind != "yaml" or FILE_NAME.match(text)]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_a_pages_blocks_run_in_order(page, store):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for kind, text in blocks(page):
        if name := FILE_NAME.match(text):
            (store / name[1]).parent.mkdir(parents=True, exist_ok=True)
            (store / name[1]).write_text(text, "utf-8")
            continue
        command = ["bash", "-ec", text] if kind == "sh" else [sys.executable, "-c", text]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, f"{text}\n{done.stderr[-3000:]}"


def test_the_reference_has_every_key_and_command():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    every_key = list(keys(Experiment))
    leaves = [key for key in every_key if not any(k.startswith(f"{key}.") for k in every_key)]
    assert [name for name in (*leaves, *COMMANDS[1:]) if f"`{name}" not in reference] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
