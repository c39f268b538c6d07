"""Runs each walk-through's commands, and holds the manual to what they print and to its links."""

import re

import pytest
from conftest import SOURCE

PAGES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/**/*.md")])
GUIDES = [page for page in PAGES if page.parent.name == "guide"]


def steady_words(text):
    """Those that do not depend on the machine: columns' titles, kernels' names and verdicts."""
    return set(
        re.findall(r"\b(?:[A-Z]{4,}|d(?:gemm|syrk|gesv)|smooth|slower|differs|Certain)\b", text)
    )


@pytest.mark.parametrize("guide", GUIDES, ids=lambda page: page.stem)
def test_walk_through(kerntap, guide):
    pytest.importorskip("pyopencl")
    (kerntap.folder / "examples").symlink_to(SOURCE / "examples")
    (kerntap.folder / "build").symlink_to(kerntap.build)
    env = {"PATH": f"{kerntap.command.parent}:/usr/bin:/bin", "OPENBLAS_NUM_THREADS": 1}
    env["PYOPENCL_CTX"] = "portable"
    blocks = re.findall(r"```console\n(.*?)```", guide.read_text(), re.DOTALL)
    steps = re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]
    assert steps
    for step in steps:
        command, _, shown = step.partition("\n")
        status = int((re.findall(r"# exits with (\d+)", command) or [0])[0])
        done = kerntap.execute("bash", "-c", command, status=status, env=env)
        printed = done.stdout + done.stderr
        assert steady_words(shown) - {"EPYC"} <= steady_words(printed), command
        assert printed or not shown, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
