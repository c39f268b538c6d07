"""Each folder of src/ includes only what docs/architecture.md allows it."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "src"
TAP = ("record/recorder.h", "taps/common/", "taps/hook/", "probes/", "format/settings.hpp")
ANALYSIS = ("query/", "hardware/", "output/", "read/")

ALLOWED = {
    "format/": (),
    "record/": ("format/", "taps/hook/"),
    "taps/hook/": (),
    "taps/common/": ("record/recorder.h", "format/settings.hpp"),
    "probes/": ("record/recorder.h", "taps/common/", "format/"),
    "taps/takeover/": TAP,
    "taps/watcher/": (*TAP, "format/"),
    "taps/cuda/": (*TAP, "format/hashing.hpp", "format/side_files.hpp"),
    "taps/opencl/": TAP,
    "taps/blas/": TAP,
    "taps/nccl/": (*TAP, "format/collectives.hpp", "format/hashing.hpp"),
    "taps/nvrtc/": TAP,
    "taps/pytorch/": (*TAP, "format/hashing.hpp"),
    "compute/": (),
    "array/": ("compute/",),
    "read/": ("format/",),
    "model/": (),
    "output/": (),
    "hardware/": ("read/", "format/vocabulary.h"),
    "query/": ("read/",),
    "replay/": ("format/", "read/", "compute/"),
    "features/": (*ANALYSIS, "model/", "replay/request.hpp", "format/collectives.hpp"),
    "export/": ("features/", *ANALYSIS),
    "run/": ("format/", "read/"),
    "cli/": ("export/", "features/", *ANALYSIS, "replay/", "run/", "format/captures/choice.hpp"),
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


def test_a_feature_is_used_only_through_its_public_header():
    stray = []
    for folder in ("features", "export"):
        for file in (SOURCE / folder).rglob("*.?pp"):
            for feature, header in re.findall(r'#include "features/(\w+)/(\w+)', file.read_text()):
                if feature not in (header, "common") and feature not in file.parts[-3:-1]:
                    stray.append((file.name, feature, header))
    assert stray == []
