"""The names and types of Triton's parameters, from caches as Triton writes them and a fake driver.

The lines of IR are those that the named versions of Triton wrote. tests/gpu has the real thing.
"""

import json
import struct
import sys

import pytest
from launches import column

PROGRAM = """
import ctypes as c, json, pathlib, sys
launcher = c.CDLL(sys.argv[1])
steps = json.loads(sys.argv[2])
received = {path: pathlib.Path(path).read_bytes() for how, path, *_ in steps if how == "received"}
launcher.start_driver()
for how, path, symbol, sizes, values in steps:
    if how == "path":
        source = b"cuModuleLoad", path.encode()
    else:
        source = b"cuModuleLoadData", received.get(path) or pathlib.Path(path).read_bytes()
    if how != "only read":
        words = c.c_uint64 * len(sizes)
        count = c.c_size_t(len(sizes))
        launcher.load_and_launch(*source, symbol.encode(), count, words(*sizes), words(*values))
"""

IN_3_6 = (
    '%x_ptr: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc("x_ptr"(#loc)), '
    '%n: i32 loc("n"(#loc)), %flag: i1 loc("flag"(#loc)), '
    r'%grC3B6C39Fe: bf16 loc("gr\C3\B6\C3\9Fe"(#loc))'
)
SCRATCH = ("global_scratch", "profile_scratch")
SIZES = [8, 4, 1, 2, 8, 8]
NAMES = ["x_ptr", "n", "flag", "größe", *SCRATCH]


def cubin(code):
    """An ELF file with one empty section, which is all that the tap needs of a cubin."""
    body = b".debug_line\0" + code
    header = struct.pack("<4s36xQ10xHHH", b"\x7fELF", 64 + len(body), 64, 1, 0)
    return header + body + bytes(64)


@pytest.fixture
def entry(kerntap):
    """Writes a folder of the cache, and returns its cubin's path."""

    def write(folder, parameters, code=b"1", scratch=SCRATCH, ir="ttgir"):
        stem = kerntap.folder / "cache/triton/0" / folder / "add"
        stem.parent.mkdir(parents=True)
        stem.with_suffix(".cubin").write_bytes(cubin(code))
        function = f"  tt.func public @add({parameters}) attributes {{noinline = false}} {{\n"
        stem.with_suffix(f".{ir}").write_text("module {\n" + function)
        stem.with_suffix(".json").write_text(json.dumps({f"{name}_size": 0 for name in scratch}))
        return str(stem.with_suffix(".cubin"))

    return write


def step(how, path, sizes=SIZES, values=(), symbol="add"):
    return how, path, symbol, sizes, values


def arguments(kerntap, *steps, env=None):
    launcher = kerntap.program("libtriton_launcher.so")
    launches = kerntap.launches(sys.executable, "-c", PROGRAM, launcher, json.dumps(steps), env=env)
    return column(launches, "args")


def names(kerntap, *steps, env=None):
    return [column(args, "name") for args in arguments(kerntap, *steps, env=env)]


@pytest.mark.parametrize("how", ["read", "path"])
def test_parameters_have_names_types_and_values_after_the_cache_is_gone(kerntap, entry, how):
    (args,) = arguments(kerntap, step(how, entry("A", IN_3_6), values=[0x1000, 2**28, 1, 0x3FC0]))
    assert column(args, "name", "type", "value") == [
        ("x_ptr", "*fp32", "0x1000"),
        ("n", "i32", 2**28),
        ("flag", "i1", True),
        ("größe", "bf16", 1.5),
        ("global_scratch", "*i8", "0x0"),
        ("profile_scratch", "*i8", "0x0"),
    ]
    (kerntap.folder / "cache").rename(kerntap.folder / "gone")
    assert "n=268435456, flag=true, größe=1.5, global_scratch=0x0" in kerntap("log").stdout


def test_other_versions_and_settings_of_triton(kerntap, entry):
    unnamed = '%arg0: !tt.ptr<f8E4M3FN> loc("/a, (b.py":5:0), %arg1: f32 loc("/a, (b.py":5:0)'
    in_3_9 = (
        '%d: !tt.tensordesc<64x64xf16, #shared> loc("d"(#loc)), '
        '%d.shape.0: i32 loc("d.shape.0"(#loc))'
    )
    in_3_5 = (
        '%d: !tt.tensordesc<tensor<64xf16, #shared>> loc("d"(#loc)), %d_0: i32 loc("d"(#loc)), '
        '%d_1: i64 loc("d"(#loc)), %n: i32 loc("n"(#loc))'
    )
    found = arguments(
        kerntap,
        step("read", entry("3.2", unnamed, b"2", scratch=()), [8, 4]),
        step("read", entry("3.4", unnamed, b"4", scratch=SCRATCH[:1]), [8, 4, 8]),
        step("read", entry("3.9", in_3_9, b"9"), [8, 4, 8, 8]),
        step("read", entry("binary only", IN_3_6, ir="source")),
        step("read", entry("no parameters", "", b"0"), [8, 8]),
        step("read", entry("3.5", in_3_5, b"5"), [8, 4, 8, 4, 8, 8]),
    )
    assert column(found[0], "name", "type") == [(None, "*fp8e4nv"), (None, "fp32")]
    assert column(found[1], "name") == [None, None, "global_scratch"]
    assert column(found[2], "name", "type")[:2] == [("d", "tensordesc"), ("d.shape.0", "i32")]
    assert column(found[3], "name") == NAMES
    assert column(found[4], "name") == list(SCRATCH)
    assert column(found[5], "name") == ["d", "d.shape.0", "d.stride.0", "n", *SCRATCH]


def test_no_names_where_the_driver_or_the_files_disagree(kerntap, entry):
    path, cut = entry("A", IN_3_6), entry("cut", IN_3_6 + " loc(", b"2")
    found = names(
        kerntap,
        step("read", path, [*SIZES, 8]),
        step("read", path, [8, 8, 1, 2, 8, 8]),
        step("read", path, symbol="other"),
        step("read", cut),
    )
    assert [set(one) for one in found] == 4 * [{None}]


def test_equal_cubins_get_only_the_names_that_are_certain(kerntap, entry):
    # In x * a * b, it makes no difference to the code which of a and b was specialized to 1.
    one, other = (
        entry(name, f'%x: i32 loc("x"(#loc)), %{name}: i32 loc("{name}"(#loc))', scratch=())
        for name in "ab"
    )
    in_turn = step("read", one, [4, 4]), step("read", other, [4, 4])
    assert names(kerntap, *in_turn) == [["x", "a"], ["x", "b"]]
    assert names(kerntap, step("only read", other), in_turn[0]) == [["x", None]]
    cache = {"TRITON_CACHE_DIR": kerntap.folder / "cache/triton/0"}
    assert names(kerntap, step("received", one, [4, 4]), env=cache) == [["x", None]]


@pytest.mark.parametrize(
    ("variable", "folder"),
    [("TRITON_CACHE_DIR", "cache/triton/0"), ("TORCHINDUCTOR_CACHE_DIR", "cache")],
)
def test_kernel_that_another_process_compiled_is_found_in_the_cache(
    kerntap, entry, variable, folder
):
    entry("as large", IN_3_6.replace("x_ptr", "wrong"), b"2")
    stranger = kerntap.folder / "stranger.cubin"
    stranger.write_bytes(cubin(b"3"))
    steps = step("received", entry("A", IN_3_6)), step("received", str(stranger))
    found = names(kerntap, *steps, env={variable: kerntap.folder / folder})
    assert found == [NAMES, 6 * [None]]
