"""Programs that carry a libkerntap_trace of their own, from another release or another folder."""

import shutil
import sys
from pathlib import Path

import pytest
from launches import column

HERE = Path(__file__).parent
SONAME = "libkerntap_trace.so.1"
TOGETHER = [("tapped", "phase"), ("marked", "phase")]
APART = "the copy got phase\nthe copy got marked\n"
VERSIONS = """
KERNTAP_1 { global: kerntap_range_*; kerntap_cpu_launch_*; kerntap_not_*; local: *; };
KERNTAP_RECORDER_0 { global: kerntap_recorder_*; };
"""


def compile_c(kerntap, source, output, *flags):
    kerntap.execute("cc", f"-I{kerntap.source}/include", HERE / source, "-o", output, *flags)
    return kerntap.folder / output


def other_recorder(kerntap, *flags, soname=SONAME):
    (kerntap.folder / "own").mkdir()
    (kerntap.folder / "versions").write_text(VERSIONS)
    linking = ("-shared", "-fPIC", f"-Wl,-soname,{soname},--version-script=versions")
    return compile_c(kerntap, "other_recorder.c", f"own/{soname}", *linking, *flags)


def carrier(kerntap, *flags):
    kerntap.program("opencl_api")  # Where that was built, OpenCL's headers and loader are there.
    return compile_c(kerntap, "carrier.c", "carrier", *flags, "-lOpenCL")


def linked_to(kerntap, library, *flags):
    return carrier(kerntap, library, f"-Wl,-rpath,{library.parent}", *flags)


def recorded(kerntap):
    return column(kerntap.log(), "name", "range")


@pytest.mark.parametrize("taps", [[], ["--taps", "opencl"]], ids=["all", "opencl"])
@pytest.mark.parametrize(
    "flags",
    ["-Wl,--disable-new-dtags,-z,now", "-Wl,--enable-new-dtags,-z,lazy", "-no-pie"],
    ids=["rpath", "runpath", "fixed_address"],
)
def test_linked_copy_is_taken_over(kerntap, flags, taps):
    program = linked_to(kerntap, other_recorder(kerntap), flags)
    assert kerntap.execute(program).stdout == APART
    assert kerntap.run(program, flags=taps).stdout == ""
    assert recorded(kerntap) == TOGETHER


def test_copy_on_the_library_path_is_taken_over_in_a_script_that_uses_env(kerntap):
    library = other_recorder(kerntap)
    script = 'eval "$("$0" env -o trace)" && LD_LIBRARY_PATH=own "$1"'
    assert (
        kerntap.execute("sh", "-c", script, kerntap.command, carrier(kerntap, library)).stdout == ""
    )
    assert recorded(kerntap) == TOGETHER


@pytest.mark.parametrize("earlier", [[], ["tap first"]])
def test_copy_that_is_opened_by_its_path_is_taken_over(kerntap, earlier):
    kerntap.run(carrier(kerntap, "-DBY_PATH"), other_recorder(kerntap), *earlier)
    assert recorded(kerntap) == len(earlier) * [("tapped", None)] + TOGETHER


def test_copy_that_a_wheel_has_renamed_holds_numpys_calls(kerntap):
    library = other_recorder(kerntap, soname="libkerntap_trace-0123abcd.so.1")
    script = (
        "import ctypes, sys; ctypes.PyDLL(sys.argv[1]).kerntap_range_begin(b'step', None);"
        "import numpy; numpy.ones((64, 64)) @ numpy.ones((64, 64))"
    )
    kerntap.run(sys.executable, "-c", script, library)
    assert ("dgemm", "step") in recorded(kerntap)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_copy_in_a_sanitized_program(kerntap, sanitizer):
    program = linked_to(kerntap, other_recorder(kerntap), f"-fsanitize={sanitizer}")
    # PoCL leaks, and ThreadSanitizer can fail to start where addresses are randomized widely.
    kerntap.run("setarch", "-R", program, env={"LSAN_OPTIONS": "detect_leaks=0"})
    assert recorded(kerntap) == TOGETHER


@pytest.mark.parametrize("preload", [[], ["env", "-u", "LD_PRELOAD"]], ids=["watched", "unwatched"])
def test_copy_of_this_release_shares_the_taps_recorder(kerntap, preload):
    library = Path(shutil.copy(next(kerntap.build.glob(f"lib*/{SONAME}")), kerntap.folder))
    kerntap.run(*preload, linked_to(kerntap, library))
    assert recorded(kerntap) == TOGETHER and len(kerntap.report()["processes"]) == 1


def test_without_the_watcher_the_copy_keeps_its_marks_and_the_tap_still_records(kerntap):
    program = linked_to(kerntap, other_recorder(kerntap))
    assert kerntap.run("env", "-u", "LD_PRELOAD", program).stdout == APART
    assert recorded(kerntap) == [("tapped", None)]


def test_copy_with_a_function_that_the_recorder_lacks_is_left_alone(kerntap):
    program = linked_to(kerntap, other_recorder(kerntap, "-DIS_FROM_THE_FUTURE"))
    assert kerntap.run(program).stdout == APART
    assert recorded(kerntap) == [("tapped", None)]


def test_process_with_no_copy_loads_nothing_for_a_takeover(kerntap):
    own = next(kerntap.build.glob(f"lib*/{SONAME}"))
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"
    maps = kerntap.run(sys.executable, "-c", script, own).stdout
    assert "libkerntap_watcher" in maps and "libkerntap_takeover" not in maps
    assert SONAME not in kerntap.run("cat", "/proc/self/maps").stdout
