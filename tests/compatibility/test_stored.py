"""What users of each release have stored still opens, whole."""

import json
import tarfile
from pathlib import Path

import pytest

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/trace.tar.gz"))

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def like(now, then):
    """`now`, without the keys that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: like(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list):
        return [like(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_trace_gives_what_it_gave(kerntap, release):
    with tarfile.open(release / "trace.tar.gz") as archive:
        archive.extractall(kerntap.folder)
    report = json.loads(kerntap("report", "trace", "--format", "json").stdout)
    launches = [json.loads(line) for line in (release / "log.jsonl").read_text().splitlines()]
    for now, then in (
        (kerntap.log(), launches),
        (report, json.loads((release / "report.json").read_text())),
        (kerntap.dumps("--label", "tile"), json.loads((release / "dumps.json").read_text())),
    ):
        assert like(now, then) == then
    assert kerntap.array("tile").tolist() == [[1.5, -2], [0.25, 8]]


def test_model_predicts_what_it_did(kerntap, release):
    words = ("model", "predict", release / "costs.json", "scale", 4500, "--format", "json")
    assert json.loads(kerntap(*words).stdout)["seconds"] == pytest.approx(10e-6, rel=1e-3)
