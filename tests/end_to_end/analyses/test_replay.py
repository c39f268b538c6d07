"""`kerntap replay`: its verdicts, edits, files and errors."""

import shutil

import numpy as np
import pytest
from captures import buffer, capture, listed, replay, run_exported
from conftest import Kerntap, unpack_traces
from launches import column

COUNT = 200_000
EDIT = """kernel void saxpy(float a, global const float* x, global float* y) {
  const size_t at = get_global_id(0);
  BODY;
}
"""
RIGHT = "y[at] = a * x[at] + y[at]"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The second of three launches, in which y goes from 2x to 4x."""
    own = Kerntap(tmp_path_factory.mktemp("captured"))
    capture(own, own.program("opencl_captures"), "in_place", COUNT, choices=["saxpy@2"])
    return own.trace


@pytest.fixture
def saxpy(kerntap, recorded):
    shutil.copytree(recorded, kerntap.trace)
    return kerntap


@pytest.fixture(scope="module")
def from_h100(tmp_path_factory):
    return unpack_traces("h100-captures.tar.xz", tmp_path_factory.mktemp("captures"))


def edit(kerntap, body, source=EDIT):
    (kerntap.folder / "edit.cl").write_text(source.replace("BODY", body))
    return "--code", "edit.cl"


def test_repeats_give_a_time_and_its_spread(saxpy):
    replayed = replay(saxpy, "--repeat", "7")
    assert column([replayed], "matches", "varies", "runs", "error") == [(True, False, 7, None)]
    assert replayed["median_ns"] == sorted(replayed["times_ns"])[3] > 0
    assert (replayed["min_ns"], replayed["max_ns"]) == (
        min(replayed["times_ns"]),
        max(replayed["times_ns"]),
    )
    assert replayed["program_ns"] == saxpy.kernels()[1]["duration_ns"]
    assert column(replayed["buffers"], "name", "changed") == [("y", True), ("x", False)]


def test_a_right_edit_matches_and_is_timed_beside_the_captured_kernel(saxpy):
    replayed = replay(saxpy, *edit(saxpy, RIGHT), "--local", "64")
    assert replayed["matches"] and replayed["runs"] == 10
    assert replayed["ratio"] == pytest.approx(
        replayed["median_ns"] / replayed["captured_median_ns"]
    )


def test_a_planted_bug_is_shown_with_its_place_and_its_values(saxpy):
    flags = edit(saxpy, f"if (at % 70000 != 69999) {RIGHT}")
    replayed = replay(saxpy, *flags, "--npy", "out", status=1)
    row = buffer(replayed, "y")
    assert (replayed["verdict"], replayed["matches"], replayed["varies"]) == (
        "differs",
        False,
        False,
    )
    assert column([row], "different", "first_index", "first_value", "first_expected") == [
        (2, 69999, 140000, 280000)
    ]
    assert (row["max_abs_error"], row["max_rel_error"]) == (280000, 0.5)
    assert buffer(replayed, "x")["different"] == 0
    after, found = (np.load(saxpy.folder / f"out/y.{moment}.npy") for moment in ("after", "replay"))
    assert np.flatnonzero(after != found).tolist() == [69999, 139999]
    assert (saxpy.folder / "out/y.after.npy").stat().st_mode & 0o077 == 0
    assert "differ from the program's in 1 buffer" in saxpy("replay", *flags, status=1).stdout


@pytest.mark.parametrize(
    ("index", "place"),
    [
        (COUNT, "just past the end of"),
        (COUNT + 3, "12 bytes past the end of"),
        (-1, "4 bytes before"),
    ],
)
def test_a_write_next_to_a_buffer_is_no_match(saxpy, index, place):
    flags = edit(saxpy, f"{RIGHT}; y[{index}] = 7")
    replayed = replay(saxpy, *flags, status=1)
    assert column([replayed], "verdict", "stray_buffer", "stray_offset") == [
        ("differs", "y", 4 * index)
    ]
    text = saxpy("replay", *flags, status=1).stdout
    assert f"first {place} y." in text and "does not give" not in text


def test_only_small_errors_get_the_hint_about_rounding(saxpy):
    for body, is_hinted in (("*= 1.00001f", True), ("= 0", False), ("= NAN", False)):
        flags = (*edit(saxpy, f"{RIGHT}; y[at] {body}"), "--repeat", "1")
        assert ("rounding" in saxpy("replay", *flags, status=1).stdout) == is_hinted


def test_an_edit_that_does_not_build_is_named_and_never_matches(saxpy):
    flags = edit(saxpy, "y[at] = unknown")
    assert "edit.cl:3:" in saxpy("replay", *flags, status=2).stderr
    assert "results match" in run_exported(saxpy)
    shutil.copy(saxpy.folder / "edit.cl", saxpy.folder / "project/kernel.cl")
    done = saxpy.execute("./reproducer", cwd=saxpy.folder / "project", status=2)
    assert "Building the edited kernel.cl" in done.stdout


def test_a_tolerance_allows_rounding_but_no_nan(saxpy):
    flags = (*edit(saxpy, f"{RIGHT}; y[at] *= 1.00001f"), "--repeat", "1")
    assert buffer(replay(saxpy, *flags, "--rtol", "1e-6", status=1), "y")["mismatches"] == COUNT
    for tolerance in ("--rtol=1e-4", "--atol=10"):
        row = buffer(replay(saxpy, *flags, tolerance), "y")
        assert (row["different"], row["mismatches"]) == (COUNT, 0)
    as_integers = replay(saxpy, *flags, "--atol=10", "--type", "y=int32", status=1)
    assert buffer(as_integers, "y")["type"] == "int32"
    flags = (*edit(saxpy, f"{RIGHT}; if (at == 9) y[at] = NAN"), "--repeat", "1")
    assert buffer(replay(saxpy, *flags, "--atol=1e30", status=1), "y")["first_index"] == 9


def test_memory_of_unknown_type_needs_one_for_a_tolerance(kerntap):
    capture(kerntap, kerntap.program("opencl_captures"), "shared")
    source = """struct node { global struct node* next; global struct node* seen; long value; };
    kernel void walk(global struct node* at) {
      for (; at->next != 0; at = at->next) {
        at->next->value += at->value + 1;
        at->next->seen = at;
      }
    }"""
    flags = (*edit(kerntap, "", source), "--atol", "3")
    assert "--type float32" in " ".join(kerntap("replay", *flags, status=1).stdout.split())
    rows = replay(kerntap, *flags, "--type", "int64")["buffers"]
    assert sorted(column(rows, "max_abs_error")[:3]) == [1, 2, 3]


def test_results_that_vary_are_told_from_results_that_differ(saxpy):
    """Local memory keeps what an earlier run has left in it."""
    count = "volatile local uint runs; if (at == 0) y[0] = ++runs % 1000"
    flags = edit(saxpy, f"{RIGHT}; {count}")
    replayed = replay(saxpy, *flags, status=1)
    assert column([replayed], "verdict", "varies") == [("varies", True)]
    assert replay(saxpy, *flags, "--atol", "1000")["matches"]


def test_a_launch_that_changed_nothing_cannot_vouch_for_an_edit(kerntap):
    """Both launches store a 1 in the same place."""
    capture(kerntap, kerntap.program("opencl_captures"), "store", 5, choices=["store@1-2"])
    idle = kerntap.folder / "idle.cl"
    idle.write_text("kernel void store(global float* y, long at) {}")
    assert replay(kerntap, "--launch", 1, "--code", idle, status=1)["verdict"] == "differs"
    replayed = replay(kerntap, "--launch", 2, "--code", idle, status=2)
    assert column([replayed], "verdict", "matches") == [("no_reference", None)]
    assert replay(kerntap, "--launch", 2)["matches"]


def test_another_geometry_or_other_options_need_no_file(saxpy):
    assert replay(saxpy, "--compile-options=-cl-opt-disable", "--repeat", "2")["matches"]
    short = replay(saxpy, "--global", COUNT - 5, "--repeat", "1", status=1)
    assert column([buffer(short, "y")], "different", "first_index") == [(5, COUNT - 5)]
    assert replay(saxpy, "--local", "7", status=1)["error"] == "CL_INVALID_WORK_GROUP_SIZE"


def test_an_edit_is_read_as_users_save_it(saxpy):
    folder = saxpy.folder / "my kernels"
    folder.mkdir()
    (folder / "body.h").write_text(f"#define BODY {RIGHT}\n")
    text = '#include "body.h"\n' + EDIT.replace("saxpy", "renamed")
    (folder / "k.cl").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert "--entry: renamed" in saxpy("replay", "--code", folder / "k.cl", status=2).stderr
    assert replay(saxpy, "--code", folder / "k.cl", "--entry", "renamed", "--repeat", "1")[
        "matches"
    ]
    (folder / "k.cl").write_bytes(text.encode("utf-16"))
    assert "save it as UTF-8" in saxpy("replay", "--code", folder / "k.cl", status=2).stderr


def test_what_a_kernel_prints_stays_out_of_the_result(saxpy):
    flags = edit(saxpy, f'{RIGHT}; if (at == 0) printf("hello\\n")')
    done = saxpy("replay", *flags, "--repeat", "1", "--format", "json")
    assert done.stdout.startswith("{") and "hello" in done.stderr


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (EDIT.replace("BODY", "nonsense"), "undeclared identifier 'nonsense'"),
        ("kernel void saxpy(float a) {}", "has 1 parameters, but the captured launch has 3"),
        (EDIT.replace("float a", "double a").replace("BODY", ""), "the captured argument 0"),
        ("", "missing, empty or unreadable"),
    ],
)
def test_an_edit_that_does_not_fit_is_an_error(saxpy, source, words):
    done = saxpy("replay", *edit(saxpy, "", source), status=2)
    assert words in done.stderr and done.stdout == ""


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--launch 1", "no such launch is captured; the captures are 2 (saxpy)"),
        ("--type z=int32", "buffers are x, y"),
        ("--type float", "is no element type"),
        ("--grid 4x0", "write it like"),
        ("--device 9", "there is no device 9"),
        ("--export trace", "is not empty"),
    ],
)
def test_a_bad_option_is_an_error(saxpy, flags, words):
    assert words in saxpy("replay", *flags.split(), status=2).stderr


def test_damage_anywhere_is_an_error_and_never_a_match(saxpy):
    (own,), (blocks,) = saxpy.trace.glob("*.capture"), saxpy.trace.glob("*.blocks")
    for file in (own, blocks):
        whole = file.read_bytes()
        places = [len(whole) * tenth // 10 for tenth in range(0, 10, 3)] + [len(whole) - 9]
        flipped = [whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :] for at in places]
        for damaged in (*flipped, whole[: len(whole) // 2], whole[:-1]):
            file.write_bytes(damaged)
            replayed = replay(saxpy, status=2)
            assert replayed["matches"] is None and replayed["error"]
        file.write_bytes(whole)
    blocks.unlink()
    assert "is missing" in saxpy("replay", status=2).stderr


def test_a_capture_that_has_lost_its_results_never_matches(saxpy):
    (own,) = saxpy.trace.glob("*.capture")
    whole = own.read_bytes()
    own.write_bytes(whole[: 8 + 24 + int.from_bytes(whole[8:16], "little")])
    assert replay(saxpy, status=1)["verdict"] == "does_not_fail"


def test_one_damaged_capture_leaves_the_others_whole(kerntap):
    capture(kerntap, kerntap.program("opencl_captures"), "in_place", choices=["saxpy@1-3"])
    assert replay(kerntap)["matches"]
    assert "choose one with --launch" in kerntap("replay", "--npy", "out", status=2).stderr
    next(kerntap.trace.glob("*.2.capture")).write_text("nonsense")
    replayed = replay(kerntap, status=2)
    assert replayed["matches"] is None
    assert column(replayed["launches"], "verdict") == ["matches", "damaged", "matches"]
    kerntap.run("true")
    assert "holds no capture" in kerntap("replay", status=2).stderr


def test_captures_from_an_h100_are_listed_and_exported(kerntap, from_h100):
    kerntap.trace = from_h100 / "kinds"
    names = ["in_struct", "through_table", "with_variables", "on_every_kind", "together"]
    assert column(listed(kerntap), "name", "verdict") == [(name, "captured") for name in names]
    kerntap("replay", kerntap.trace, "--name", "through_table", "--export", "project")
    rows = [
        np.fromfile(file, np.float32) for file in kerntap.folder.glob("project/data/*.after.bin")
    ]
    assert sorted(row[0] for row in rows) == [2, 3, 4]
    assert (kerntap.folder / "project/kernel.cubin").read_bytes().startswith(b"\x7fELF")
    if shutil.which("nvcc"):
        kerntap.execute("make", "-s", "-C", "project", "CXXFLAGS=-O0 -g0 -Wall -Werror")


def test_a_pool_is_cut_down_to_what_is_used(kerntap, from_h100):
    """JAX has taken 60 GB as one allocation."""
    kerntap.trace = from_h100 / "pool"
    assert 64 << 20 < listed(kerntap)[0]["memory_bytes"] < 500e6


@pytest.mark.parametrize(
    ("major", "words"),
    [(8, "needs a GPU of that architecture; here GPU 0 is Fake GPU (sm_80)"), (9, "the addresses")],
)
def test_an_unfit_driver_is_an_error_but_the_buffers_can_be_had(kerntap, from_h100, major, words):
    kerntap.trace = from_h100 / "kinds"
    fake = {"LD_LIBRARY_PATH": kerntap.program("unfit_driver"), "TEST_MAJOR": major}
    flags = ("--name", "in_struct", "--npy", "out", "--type", "float32")
    replayed = replay(kerntap, *flags, env=fake, status=2)
    assert replayed["matches"] is None and words in replayed["error"]
    assert np.load(kerntap.folder / "out/arg0+24.after.npy")[:2].tolist() == [1027, 1026]
