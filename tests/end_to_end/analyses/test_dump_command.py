"""The host's dumps, and what `kerntap dump` makes of any."""

import numpy as np
import pytest
from launches import column
from narrow_floats import assert_every_pattern_is_kept

MATRIX = np.arange(24, dtype=np.float32).reshape(4, 6) / 8


@pytest.fixture
def host(kerntap):
    return kerntap.program("host_dumps")


@pytest.fixture
def record(kerntap, host):
    def record(array, times=1, **options):
        array.astype(np.float32).tofile(kerntap.folder / "floats")
        row_length = array.shape[-1] if array.ndim > 1 else 0
        return kerntap.run(host, "file", "m", "floats", row_length, times, **options)

    return record


def against(kerntap, array, *flags, version=None, status=0):
    with (kerntap.folder / "reference.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asanyarray(array), version)
    done = kerntap("dump", kerntap.trace, "--against", "reference.npy", *flags, status=status)
    return done.stdout + done.stderr


def test_every_narrow_pattern_is_kept(kerntap, host):
    kerntap.run(host, "patterns")
    assert_every_pattern_is_kept(kerntap)
    kerntap.array("bfloat16", "--hex")
    bits = np.arange(1 << 16, dtype=np.uint16)
    assert "matches" in against(kerntap, bits.view("V2"), "--label", "bfloat16")
    assert "matches" in against(kerntap, bits, "--label", "bfloat16", "--hex")
    assert "add --hex" in against(kerntap, bits, "--label", "bfloat16", status=2)


def test_values_are_shown_exactly(kerntap, host):
    kerntap.run(host, "types")

    def shown(label, *flags):
        return (
            kerntap("dump", kerntap.trace, "--label", label, *flags)
            .stdout.split("\n")[2]
            .split()[1:]
        )

    assert shown("float") == ["0.25", "1e-08", "-0", "nan"]
    assert shown("float", "--hex")[2:] == ["0x80000000", "0x7fc01234"]
    assert shown("int64") == ["9007199254740993", "-1"]
    assert shown("int128") == [str(-(2**100))]
    assert shown("complex") == ["1.5-2i"]
    assert shown("fp4") == ["0.5", "1.5", "6", "-6"]
    assert shown("int4", "--hex") == ["0x1", "0xf", "0x7", "0x8"]
    assert kerntap.array("int4").tolist() == [1, -1, 7, -8]
    assert kerntap.array("bool").dtype == bool
    assert kerntap.dumps("--label", "int64")[0]["values"] == [2**53 + 1, -1]
    assert "1 of 2 values" in against(kerntap, [2**53, -1], "--label", "int64", status=1)
    assert "matches" in against(kerntap, np.array([1.5 - 2j], ">c8"), "--label", "complex")


def test_label_stays_text(kerntap, host):
    summary = kerntap.run(host, "types").stderr
    label = '=\x1b[2J,"'
    assert "\x1b" not in summary + kerntap("dump", kerntap.trace).stdout
    assert "\x1b" not in kerntap("dump", kerntap.trace, "--label", label).stdout
    rows = kerntap.csv("dump", kerntap.trace, "--label", label)
    assert column(rows, "label", "value") == [("'=\\x1b[2J,\"", "7")]
    printed = '=\\x1b[2J,"'
    assert kerntap.csv("dump", kerntap.trace, "--label", printed) == rows
    (result,) = kerntap.dumps("--label", printed, "--against-label", printed)
    assert column([result], "label", "reference", "compared") == [(label, label, 1)]


def test_host_dump_belongs_to_the_innermost_launch(kerntap, host):
    kerntap.run(host, "in-launches")
    launches = kerntap.log()
    each = [("outer", ["a_outer"]), ("inner", ["z_inner"])]
    assert column(launches, "name", "dumps") == [*each * 3, ("quiet", [])]
    assert column(kerntap.dumps(), "label", "launches") == [("a_outer", 3), ("z_inner", 3)]
    (first,) = kerntap.dumps("--first-nan", status=1)
    assert column([first], "label", "launch", "element", "value") == [
        ("z_inner", launches[5]["id"], 1, "inf")
    ]
    assert "No NaN" in kerntap("dump", kerntap.trace, "--first-nan", "--launch", "1-4").stdout


def test_untraced_host_dump_does_nothing(kerntap, host):
    done = kerntap.execute(host, "types")
    assert (done.stdout, done.stderr, list(kerntap.folder.iterdir())) == ("", "", [])


def test_host_mistakes_give_one_message_each(kerntap, host):
    kerntap.run(host, "mistakes")
    empty, null = kerntap.report()["mistakes"]["dumps"]
    assert "the count is 0; it must be from 1 to" in empty
    assert null.startswith("Dump null at line 7: the pointer is null")


def test_statistics_agree_with_numpy(kerntap, record):
    numbers = np.random.default_rng(1).normal(1e4, 1, 100_000).astype(np.float32)
    record(np.concatenate([numbers, [np.nan, np.inf, -np.inf]]))
    (stats,) = kerntap.dumps("--stats")
    assert column([stats], "values", "min", "max", "nans", "infinities", "zeros") == [
        (100_003, numbers.min(), numbers.max(), 1, 2, 0)
    ]
    wide = numbers.astype(float)
    assert (stats["mean"], stats["std"]) == pytest.approx((wide.mean(), wide.std()), rel=1e-9)
    np.testing.assert_array_equal(kerntap.array("m")[:-3], numbers)
    assert kerntap.dumps("--first-nan", status=1)[0]["element"] == 100_000


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_is_read_in_every_form(kerntap, record, version):
    record(MATRIX, times=2)
    stack = np.stack([MATRIX] * 2)
    wrong = stack.copy()
    wrong[1, 2, 3] = 9
    for dtype in ("<f2", ">f4", "<f4", ">f8"):
        for order in "CF":
            assert "matches" in against(kerntap, stack.astype(dtype, order), version=version)
            found = against(kerntap, wrong.astype(dtype, order), version=version, status=1)
            assert "pass 1, element 15 (row 2, column 3)" in found and "1.875, and not 9" in found


def test_reference_may_merge_axes_or_stand_for_a_part(kerntap, record):
    record(MATRIX, times=2)
    for shape in [(48,), (8, 6), (2, 24), (1, 2, 1, 4, 6), (2, 4, 3, 2)]:
        assert "48 values" in against(kerntap, np.stack([MATRIX] * 2).reshape(shape))
    assert "24 values" in against(kerntap, MATRIX, "--pass", 1)
    assert "24 values" in against(kerntap, np.stack([MATRIX + 1, MATRIX]), "--pass", 1)


def test_tolerance_is_one_rounding_between_types_and_none_within_one(kerntap, record):
    exact = np.array([0.1, 1e-8, np.nan, -np.inf, 0.0])
    record(exact)
    assert "matches" in against(kerntap, exact)
    near = np.nextafter(exact.astype(np.float32), np.float32([1, 1e-8, 0, -np.inf, -0.0]))
    assert "1 of 5" in against(kerntap, near, status=1)
    assert "matches" in against(kerntap, near, "--rtol", 1e-6)
    assert "2 of 5" in against(kerntap, near, "--hex", status=1)
    assert "2 of 5" in against(kerntap, [0.1, 1e-8, 0, np.inf, 0], "--atol", 1e30, status=1)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (MATRIX.T, "is (6, 4); they have as many values, so transpose or reshape"),
        (MATRIX[:3], "m is (4, 6), by row, column, and reference.npy is (3, 6)"),
        (np.zeros((0, 6)), "is (0, 6)"),
        (np.float32(1), "is ()"),
        (MATRIX.astype(int), "m is float32, and reference.npy is int64"),
        (MATRIX.astype(complex), "is complex128"),
        (MATRIX.astype(np.longdouble), "long doubles"),
        (MATRIX.astype(object), "Python objects"),
        (MATRIX.astype(str), "text"),
        (np.zeros(24, [("shape", "f4"), ("größe", "f4")]), "named fields"),
    ],
)
def test_reference_that_does_not_fit_has_its_cause_named(kerntap, record, array, cause):
    record(MATRIX)
    assert cause in against(kerntap, array, status=2)


def test_file_that_is_no_whole_npy_has_its_cause_named(kerntap, record):
    record(MATRIX)
    kerntap.array("m")
    whole = (kerntap.folder / "out.npy").read_bytes()
    for contents, cause in [
        (whole[:-1], "it has 95 of the 96 bytes of its values"),
        (whole[:30], "bytes of its header"),
        (whole * 2, "save one array to a file"),
        (whole.replace(b"(4, 6)", b"(4, x)"), "header is damaged"),
        (whole[:6] + b"\x09" + whole[7:], "version 9"),
        (b"PK\x03\x04", "zip archive"),
        (b"0.5,1.5\n", "no .npy file"),
        (b"", "no .npy file"),
    ]:
        (kerntap.folder / "bad.npy").write_bytes(contents)
        assert cause in kerntap("dump", "trace", "--against", "bad.npy", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--label", "flaot"], "has no dump labelled 'flaot'; it has"),
        (["--npy", "out.npy"], "--npy needs --label"),
        (["--label", "float", "--npy", "nowhere/out.npy"], "nowhere/out.npy: cannot write"),
        (["--label", "float", "--npy", "/dev/full"], "No space left"),
        (["--label", "float", "--block", "1"], "no dump meets the filters"),
        (["--first-nan", "--pass", "1"], "no dump meets the filters"),
        (["--thread", "7-3"], "no list of numbers"),
        (["--against", "trace", "--rtol", "-1"], "no tolerance"),
        (["--atol", "1"], "need --against"),
        (["--label", "float", "--against", "missing.npy"], "missing.npy"),
    ],
)
def test_bad_request_is_refused(kerntap, host, flags, cause):
    kerntap.run(host, "types")
    assert cause in kerntap("dump", kerntap.trace, *flags, status=2).stderr
    assert sorted(file.name for file in kerntap.folder.iterdir()) == ["state", "trace"]


def test_dumps_past_the_size_limit_are_counted(kerntap, record):
    record(np.arange(1000), times=100, flags=["--max-size", "100k"])
    kept = kerntap.array("m")
    assert (kept == np.arange(1000)).all()
    assert 0 < len(kept) == 100 - kerntap.report()["loss"]["dumps"] < 100


def test_label_that_does_not_fit_leaves_the_others_compared(kerntap, host):
    MATRIX.tofile(kerntap.folder / "floats")
    both = '"$0" file cut floats 0 "$1" && "$0" file whole floats 0 1'
    kerntap("run", "-o", "good", "--", "sh", "-c", both, host, 3)
    kerntap.run("sh", "-c", both, host, 2)
    done = kerntap("dump", "trace", "--against", "good", status=2)
    assert "whole matches" in done.stdout and "do not fit: cut is" in done.stderr
    page = kerntap("report", "trace", "--against", "good", "--format", "html")
    assert "do not fit: cut is" in page.stderr
    assert '"name":"cut"' in page.stdout and "whole in good" in page.stdout
    alone = ("--against", "good", "--label", "cut", "--format", "html")
    assert kerntap("report", "trace", *alone, status=2).stdout == ""
    kerntap.run(kerntap.program("record_names"), "k")
    assert "holds no dumps" in kerntap("dump", "trace", "--against", "trace", status=2).stderr
