"""Each folder of src/ includes only what docs/architecture.md allows it."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "src"
TAP = ("record/recorder.h", "taps/common/", "taps/hook/", "probes/", "format/settings.hpp")

ALLOWED = {
    "format/": (),
    "record/": ("format/",),
    "taps/hook/": (),
    "taps/common/": ("record/recorder.h",),
    "probes/": ("record/recorder.h", "taps/common/", "format/"),
    "taps/takeover/": TAP,
    "taps/watcher/": (*TAP, "format/"),
    "taps/cuda/": TAP,
    "taps/opencl/": TAP,
    "taps/blas/": TAP,
    "compute/": (),
    "array/": ("compute/",),
    "read/": ("format/",),
    "model/": (),
    "output/": (),
    "hardware/": ("read/", "format/vocabulary.h"),
    "query/": ("read/", "hardware/shape.hpp"),
    "features/": ("query/", "hardware/", "output/", "read/", "model/"),
    "export/": ("features/", "query/", "hardware/", "output/", "read/"),
    "run/": ("format/", "read/"),
    "cli/": ("export/", "features/", "query/", "hardware/", "output/", "read/", "run/"),
}


@pytest.mark.parametrize("folder", ALLOWED)
def test_includes_follow_the_arrows(folder):
    files = [file for file in (SOURCE / folder).rglob("*") if file.suffix in (".cpp", ".hpp", ".h")]
    stray = []
    for file in files:
        name = str(file.relative_to(SOURCE))
        allowed = (folder, "kerntap/", *ALLOWED[folder])
        included = re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE)
        stray += [(name, header) for header in included if not header.startswith(allowed)]
    assert files and stray == []
