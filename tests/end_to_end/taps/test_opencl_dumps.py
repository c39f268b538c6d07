"""dump.cl, on PoCL and, where there is a GPU, on NVIDIA's driver."""

import signal
import time

import numpy as np
import pytest
from launches import column, values

pytestmark = pytest.mark.usefixtures("platform")


def source(body, before=""):
    kernel = f"kernel void k(global float* x, int tag KERNTAP_DUMP_ARG) {{\n{body}\n}}"
    return f"#include <kerntap/dump.cl>\n{before}{kernel}"


TAG = source('x[0] = tag; kerntap_dump_fragment("tag", int, &tag, 1);')
RAMP = source("""float acc[5];
    for (int i = 0; i < 5; ++i) acc[i] = tag * 10000 + get_global_id(0) * 5 + i;
    kerntap_dump_fragment("acc", float, acc, 5);""")
TYPES = source(
    """real floats[] = {0.25f, 1e-8f, -0.0f, as_float(0x7fc01234), 3.0f};
    long whole = (1L << 53) + 1;
    double fine = 0.1;
    ushort narrow[] = {0x3e00, 0x87f1};
    float2 pair = (float2)(1.5f, -2.0f);
    kerntap_dump_fragment("float", real, floats, 5);
    kerntap_dump_fragment("long", long, &whole, 1);
    kerntap_dump_fragment("double", double, &fine, 1);
    kerntap_dump_fragment("half", half, narrow, 1);
    kerntap_dump_fragment("bfloat16", kerntap_bfloat16, narrow, 1);
    kerntap_dump_fragment("int4", kerntap_int4, narrow + 1, 4);
    kerntap_dump_fragment("complex", kerntap_complex64, &pair, 1);""",
    "typedef float real;",
)
MISTAKES = source("""float own[8] = {0};
    local float tile[4];
    kerntap_dump_fragment("null", float, 0, 8);
    kerntap_dump_shared("empty", float, tile, 0);
    kerntap_dump_fragment_with("stride", float, own, 8, 0, 1, 1, 9);
    if (get_local_id(0) == 3) kerntap_dump_shared("forgotten", float, tile, 4);""")
MESSAGES = [
    "the pointer is null; it must point to 1 to 65536 elements",
    "the count is 0; it must be from 1 to 1048576",
    "the stride is 9; it must be from 1 to 8",
]


@pytest.fixture
def host(kerntap):
    kerntap.environment["XDG_CACHE_HOME"] = str(kerntap.folder / "cache")
    return kerntap.program("opencl_dumps")


@pytest.fixture
def with_header(kerntap):
    return {"TEST_OPTIONS": f"-Werror -I {kerntap.source / 'include'}"}


@pytest.fixture
def on_cpu(platform):
    if platform != "pocl":
        pytest.skip("is about a device that runs kernels in the host's memory")


def test_values_have_their_launch_group_item_and_line(kerntap, host):
    assert "Dumped: acc;" in kerntap.run(host, "run", RAMP, 3, 40, 2).stderr
    ramp = np.arange(3 * 40 * 5, dtype=np.float32).reshape(3, 40, 5)
    array = kerntap.array("acc")
    assert array.dtype == np.float32
    np.testing.assert_array_equal(array, [ramp + 10000, ramp + 20000])
    first, second = kerntap.log()
    assert first["dumps"] == ["acc"] and len(first["args"]) == 2
    assert kerntap("log", kerntap.trace).stdout.count("dumps {acc}") == 2
    rows = kerntap.dumps("--label", "acc", "--launch", second["id"], "--block", 2, "--warp", 1)
    assert column(rows, "thread", "lane", "line") == [(32 + n, n, 5) for n in range(8)]
    assert sum(file.stat().st_size for file in kerntap.trace.iterdir()) < 1 << 20


@pytest.mark.usefixtures("on_cpu")
def test_call_has_one_row_however_often_it_is_compiled(kerntap, host):
    twice = 'for n in 1 2; do XDG_CACHE_HOME=$PWD/$n POCL_CACHE_DIR=$PWD/$n "$@"; done'
    kerntap.run("sh", "-c", twice, "sh", host, "run", TAG, 1, 1, 1)
    assert column(kerntap.dumps(), "label", "file", "launches") == [("tag", None, 2)]


def test_every_type_is_exact(kerntap, host):
    kerntap.run(host, "run", TYPES, 1, 1, 1)
    bits = np.array([0.25, 1e-8, -0.0, 0, 3], np.float32).view(np.uint32)
    bits[3] = 0x7FC01234
    np.testing.assert_array_equal(kerntap.array("float").view(np.uint32).ravel(), bits)
    expected = {"long": [2**53 + 1], "double": [0.1], "half": [1.5], "bfloat16": [0.125]}
    for label, numbers in (expected | {"int4": [1, -1, 7, -8], "complex": [1.5 - 2j]}).items():
        assert kerntap.array(label).ravel().tolist() == numbers


def test_without_kerntap_it_prints_exact_values(kerntap, host, with_header):
    lines = kerntap.execute(host, "run", TYPES, 1, 1, 1, env=with_header).stdout.splitlines()
    assert [line.replace(" block (0,0,0) thread 0", "") for line in lines] == [
        "float [0]: 0.25 9.99999994e-09 -0 nan",
        "float [4]: 3",
        "long [0]: 9007199254740993",
        "double [0]: 0.10000000000000001",
        "half [0]: 1.5",
        "bfloat16 [0]: 0.125",
        "int4 [0]: 1 -1 7 -8",
        "complex [0]: 1.5-2i",
    ]


def test_disabled_it_neither_prints_nor_records(kerntap, host, with_header):
    env = {"TEST_OPTIONS": with_header["TEST_OPTIONS"] + " -DKERNTAP_DISABLE"}
    assert kerntap.execute(host, "run", TAG, 1, 1, 1, env=env).stdout == ""
    assert kerntap.run(host, "run", TAG, 1, 1, 1, env=env).stdout == ""
    assert kerntap.dumps() == []


def test_tile_and_parts_in_a_divergent_loop(kerntap, host):
    body = """local short tile[24];
    for (int pass = 0; pass < 2; ++pass) {
      if (get_local_id(0) < 24) tile[get_local_id(0)] = pass * 100 + get_local_id(0);
      barrier(CLK_LOCAL_MEM_FENCE);
      kerntap_dump_shared("whole", short, tile, 24);
      if (get_local_id(0) > 4) kerntap_dump_shared_with("part", short, tile, 24, 1, 1, 5, 2, 8);
      barrier(CLK_LOCAL_MEM_FENCE);
    }"""
    kerntap.run(host, "run", source(body), 3, 32, 1)
    assert kerntap.report()["mistakes"]["dumps"] == []
    tiles = np.arange(24) + np.array([[0], [100]])
    np.testing.assert_array_equal(kerntap.array("whole"), np.stack([tiles] * 3, axis=1))
    np.testing.assert_array_equal(kerntap.array("part"), tiles.reshape(2, 1, 3, 8)[..., ::2])
    table = kerntap("dump", kerntap.trace, "--label", "part", "--pass", 1).stdout.splitlines()
    assert table[0].endswith("pass 1, block 1, thread 5")
    assert table[1:3] == ["ROW  [0]  [2]  [4]  [6]", "  0  100  102  104  106"]


def test_each_mistake_gives_one_message(kerntap, host, with_header):
    traced = " ".join(kerntap.run(host, "run", MISTAKES, 4, 8, 2).stderr.split())
    untraced = kerntap.execute(host, "run", MISTAKES, 4, 8, 1, env=with_header).stdout
    for message in MESSAGES:
        assert (traced.count(message), untraced.count(message)) == (1, 1)
    assert traced.count("thread 0 is to dump the tile, and did not make the call") == 1


def test_full_buffer_keeps_whole_records_and_counts_the_rest(kerntap, host):
    summary = kerntap.run(host, "run", RAMP, 10, 50, 3, flags=["--dump-buffer", "16k"]).stderr
    rows = kerntap.dumps("--label", "acc")
    assert {row["launch"] for row in rows} == {1, 2, 3}
    for row in rows:
        first = row["launch"] * 10000 + (row["block"] * 50 + row["thread"]) * 5
        assert row["values"] == list(range(first, first + 5))
    lost = kerntap.report()["loss"]["dumps"]
    assert len(rows) < 500 and len(rows) + lost == 1500
    assert f"Lost: {lost:,} dumps" in summary and "--dump-buffer" in summary


def test_mistake_that_met_a_full_buffer_is_told_later(kerntap, host):
    body = """if (tag == 1) for (int i = 0; i < 64; ++i) kerntap_dump_fragment("i", int, &i, 1);
    kerntap_dump_fragment("bad", int, &tag, 0);"""
    kerntap.run(host, "run", source(body), 1, 1, 2, flags=["--dump-buffer", "1k"])
    (message,) = kerntap.report()["mistakes"]["dumps"]
    assert "the count is 0" in message


def test_many_calls_fit_the_stack_of_a_large_group(kerntap, host, on_cpu):
    call = 'kerntap_dump_fragment_with("tag", int, &tag, 1, 0, 1, 1, 1);\n'
    kerntap.run(host, "run", source(call * 14), 1, 4096, 1)
    assert kerntap.array("tag").ravel().tolist() == [1] * 14


def test_default_tolerance_allows_for_subnormals_and_a_cut_tf32(kerntap, host):
    body = """ushort tiny = 17; float cut = 1.0009f;
    kerntap_dump_fragment("half", half, &tiny, 1);
    kerntap_dump_fragment("tf32", kerntap_tfloat32, &cut, 1);"""
    kerntap.run(host, "run", source(body), 1, 1, 1)
    for label, value, status in [("half", 1e-6, 0), ("half", 1.1e-6, 1), ("tf32", 1.0009, 0)]:
        np.save(kerntap.folder / "x.npy", np.float32([value]))
        kerntap("dump", "trace", "--label", label, "--against", "x.npy", status=status)


def test_label_that_only_the_reference_has_is_a_mismatch(kerntap, host):
    first = 'kerntap_dump_fragment("a", int, &tag, 1);'
    kerntap.run(host, "run", source(first + first.replace('"a"', '"b"')), 1, 1, 1)
    kerntap.trace.rename(kerntap.folder / "good")
    kerntap.run(host, "run", source(first), 1, 1, 1)
    assert "'b'" in kerntap("dump", "trace", "--against", "good", status=1).stderr
    kerntap("dump", "trace", "--against", "good", "--label", "a")
    assert "not compared" in kerntap("dump", "good", "--against", "trace").stderr


def test_host_sees_neither_the_header_nor_the_argument(kerntap, host, with_header):
    env = {"TEST_OPTIONS": "-DN=1"}
    plain = kerntap.execute(host, "queries", "kernel void k(global float* x, int tag) {}", env=env)
    assert kerntap.run(host, "queries", TAG, env=env).stdout == plain.stdout
    assert kerntap.array("tag").item() == 1


@pytest.mark.parametrize("own_header", [True, False])
def test_binary_from_a_traced_run_works_untraced_and_traced(kerntap, host, with_header, own_header):
    env = with_header if own_header else {}
    assert kerntap.run(host, "cached", TAG, env=env).stdout == "result 7\n"
    printed = "tag block (0,0,0) thread 0 [0]: 7\n" if own_header else ""
    assert kerntap.execute(host, "cached", "", env=env).stdout == printed + "result 7\n"
    assert kerntap.run(host, "cached", "", env=env).stdout == "result 7\n"
    assert kerntap.array("tag").item() == 7
    (entry,) = (kerntap.folder / "cache/kerntap/opencl").glob("*[0-9]")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert kerntap.run(host, "cached", "", env=env).stdout == printed + "result 7\n"


def test_binary_from_an_untraced_run_works_traced(kerntap, host, with_header):
    untraced = kerntap.execute(host, "cached", TAG, env=with_header).stdout
    assert kerntap.run(host, "cached", "", env=with_header).stdout == untraced
    assert "cached in an untraced run" in kerntap("dump", kerntap.trace).stderr


def test_function_in_another_unit_or_file_dumps(kerntap, host):
    head = "#include <kerntap/dump.cl>\nvoid show(int n KERNTAP_DUMP_ARG)"
    helper = head + '{ kerntap_dump_fragment("n", int, &n, 1); }\n'
    caller = source("show(tag + 1 KERNTAP_DUMP_PASS);", "void show(int n KERNTAP_DUMP_ARG);")
    kerntap.run(host, "linked", caller, helper)
    assert kerntap.array("n").item() == 8
    (kerntap.folder / "kernels").mkdir()
    (kerntap.folder / "kernels/all.cl").write_text(helper + caller)
    env = {"TEST_OPTIONS": f"-I{kerntap.folder}/kernels"}
    kerntap.run(host, "run", '#include "all.cl"', 1, 1, 1, env=env)
    assert kerntap.array("n").item() == 2


def test_forgotten_argument_is_named_and_the_program_runs(kerntap, host):
    done = kerntap.run(host, "cached", TAG.replace("KERNTAP_DUMP_ARG", ""))
    assert done.stdout == "result 7\n"
    assert "lacks KERNTAP_DUMP_ARG" in " ".join(done.stderr.split())


def test_launches_that_overtake_keep_their_own_dumps(kerntap, host, on_cpu):
    kerntap.run(host, "overtaken", TAG)
    expected = [(launch["id"], values(launch)[1:]) for launch in kerntap.log()]
    assert column(kerntap.dumps("--label", "tag"), "launch", "values") == expected
    assert len(expected) == 3


def test_values_survive_a_fault_in_their_kernel(kerntap, host, on_cpu):
    body = 'kerntap_dump_fragment("tag", int, &tag, 1); if (tag == 3) x[1L << 44] = 1;'
    done = kerntap.run(host, "run", source(body), 1, 1, 5, status=128 + signal.SIGSEGV)
    assert kerntap.array("tag").ravel().tolist() == [1, 2, 3]
    assert column(kerntap.blame()["suspects"], "dumps") == [["tag"]]
    assert "Dumped: tag" in done.stderr
    assert sum(file.stat().st_size for file in kerntap.trace.iterdir()) < 1 << 20


def test_values_of_a_hung_kernel_can_be_read_meanwhile(kerntap, host, on_cpu):
    body = """kerntap_dump_fragment("tag", int, &tag, 1);
    for (long i = 0; i < 1L << 35; ++i) *(volatile global float*)x = 1;"""
    with kerntap.launch(host, "run", source(body), 1, 1, 1) as run:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and not (
            any(kerntap.trace.glob("*.dumps")) and kerntap.dumps()
        ):
            time.sleep(0.05)
        seen = column(kerntap.dumps("--label", "tag"), "launch", "values"), run.poll()
        run.terminate()
    assert seen == ([(1, [1])], None)


def test_no_room_for_a_buffer_in_the_trace_loses_nothing(kerntap, host):
    kerntap.run("prlimit", "--fsize=50000000", host, "run", TAG, 1, 1, 2)
    assert kerntap.array("tag").ravel().tolist() == [1, 2]


def test_against_names_the_warps_and_lanes_that_differ(kerntap, host, platform):
    kerntap.run(host, "run", RAMP, 3, 96, 1)
    good = kerntap.trace.rename(kerntap.folder / "good")
    bug = (
        "if (get_group_id(0) > 0 && get_local_id(0) > 31 && get_local_id(0) % 32 < 4) acc[2] += 1;"
    )
    kerntap.run(host, "run", RAMP.replace("kerntap_dump_f", bug + "kerntap_dump_f"), 3, 96, 1)
    place = "line " if platform == "pocl" else f"{kerntap.dumps()[0]['file']}:"
    assert kerntap("dump", "trace", "--against", "good", status=1).stdout.splitlines() == [
        "acc differs from acc in good: 16 of 1,440 values (rtol 0, atol 0).",
        "  first     launch 1 (k), pass 0, block 1, thread 32 (warp 1, lane 0), element 2",
        f"  value     10643, and not 10642, at {place}5",
        "  launches  1",
        "  passes    0",
        "  blocks    1-2",
        "  warps     1-2: lanes 0-3",
        "  elements  2",
        "  error     at most 1 absolute, 9.4e-05 relative",
    ]
    for flags in (["--atol", 1], ["--rtol", 1e-4], ["--block", 0], ["--thread", "0-31,36-63"]):
        assert kerntap.dumps("--against", good, *flags)[0]["match"]
    np.save(kerntap.folder / "block.npy", 10000.0 + np.arange(960, 1440).reshape(96, 5))
    (result,) = kerntap.dumps("--against", "block.npy", "--block", 2, status=1)
    assert result["warps"] == [{"warp": warp, "lanes": [0, 1, 2, 3]} for warp in (1, 2)]
    kerntap.run(host, "run", RAMP, 6, 48, 1)
    refusal = kerntap("dump", "trace", "--against", good, status=2).stderr
    assert "(6, 48, 5), by block, thread, element" in refusal and "(3, 96, 5)" in refusal
