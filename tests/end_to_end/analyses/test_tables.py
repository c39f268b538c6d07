"""What the tables for people say beside their figures, and that their names can be typed back."""

import sys

import pytest
import scripted
from blas_libraries import wheels_environment


def lambda_kernel(function, number):
    return f"_ZN6clover3parIZ{len(function)}{function}iiiiiiiiiiiiEUliiE{number}_EEvT_"


@pytest.mark.parametrize("columns", [70, 120])
def test_each_name_in_a_table_selects_its_kernel(kerntap, columns):
    symbols = [lambda_kernel(name, number) for name in ("advect", "halo") for number in range(3)]
    symbols += ["_ZN4blas5saxpyIfEEvPT_", *(80 * "a" + letter + 80 * "z" for letter in "xy")]
    scripted.record(kerntap, [scripted.kernel(s, 9000 - n) for n, s in enumerate(symbols)])
    header, *rows = kerntap("report", env={"COLUMNS": columns}).stdout.split("\n\n")[1].splitlines()
    names = [row[header.index("KERNEL") :] for row in rows]
    assert any("…" in name for name in names) and any("#" in name for name in names)
    for name, symbol in zip(names, symbols, strict=True):
        assert kerntap.json("show", "--kernel", name)["symbol"] == symbol
        assert [launch["symbol"] for launch in kerntap.log("--name", name)] == [symbol]


def test_each_name_in_the_table_of_models_selects_its_model(kerntap):
    filler = ", ".join(6 * ["at::detail::Array<char*, 3>"])
    kernels = [f"at::each<{filler}, at::{name}<float>, {filler}>" for name in ("Add", "Mul")]
    kernels += ["at::fill<at::Zero>", *(80 * "a" + letter + 80 * "z" for letter in "xy")]
    rows = [f"{name};{n};{n}" for name in kernels for n in range(10, 99, 9)]
    (kerntap.folder / "samples.csv").write_text("\n".join(["kernel;n;time", *rows]))
    table = kerntap("model", "fit", "samples.csv", "-o", "model").stdout.split("\n\n")[0]
    header, *rows = table.splitlines()
    names = [row[header.index("KERNEL") :] for row in rows]
    assert names[2:] == ["each<…Add…>", "each<…Mul…>", "at::fill<at::Zero>"]
    for name, kernel in [*zip(names, sorted(kernels), strict=True), ("fill<Zero>", kernels[2])]:
        assert kerntap.json("model", "predict", "model", name, 50)["kernel"] == kernel
    assert "each<…Mul…>" in kerntap("model", "predict", "model", kernels[1], 50).stdout
    for name, cause in {
        "each": "one of: 'each<…Add…>', 'each<…Mul…>'",
        "each<…Div…>": "no model of",
    }.items():
        assert cause in kerntap("model", "predict", "model", name, 5, status=2).stderr
    few = "".join(f"{name};1;1\n" for name in kernels)
    told = kerntap(
        "model", "fit", "-", "-o", "model", stdin="kernel;n;time\n" + few, status=2
    ).stderr
    assert "no model of each<…Add…>:" in told and "no model of each<…Mul…>:" in told


def test_summary_sets_a_kernel_apart_from_those_that_it_leaves_out(kerntap):
    first, last = (lambda_kernel("advect_the_momentum_along_one_axis", n) for n in range(2))
    kernels = [scripted.kernel(name, 1000) for name in [first, first, *"abcdefghijklmnop"]]
    summary = scripted.record(kerntap, [*kernels, scripted.kernel(last, 1)]).stderr
    assert summary.splitlines()[4] == kerntap("report").stdout.splitlines()[3]
    assert "par<…2…>" in summary
    scripted.record(kerntap, kernels, trace="fewer")
    assert "par<…2…>" in kerntap("diff", "fewer", "trace").stdout


def test_flops_that_leave_kernels_out_say_so(kerntap):
    product = scripted.work("gemm", [scripted.kernel("tile", 1000)], flops=2000)
    assert "1 kernel, 2.00 kflop" in scripted.record(kerntap, [product]).stderr
    mixed = scripted.record(kerntap, [product, scripted.kernel("other", 1000)]).stderr
    assert "2 kernels, at least 2.00 kflop" in mixed
    again = scripted.record(kerntap, [product, scripted.kernel("tile", 1000)]).stderr
    assert "1 kernel, at least 2.00 kflop" in again
    split = scripted.work("gemm", [scripted.kernel(name, 1000) for name in "ab"], flops=2000)
    assert "2 kernels, 2.00 kflop" in scripted.record(kerntap, [split]).stderr


def test_diff_sets_an_added_kernel_apart_from_a_removed_one(kerntap):
    for space in "ab":
        scripted.record(kerntap, [scripted.kernel(f"_ZN1{space}4axpyIfEEvv", 1000)], trace=space)
    table = kerntap("diff", "a", "b").stdout.split("\n\n")[3]
    rows = [line.split() for line in table.splitlines()[1:]]
    assert {row[0]: row[-1] for row in rows} == {"added": "axpy<…b…>", "removed": "axpy<…a…>"}


def test_helper_that_launches_nothing_is_listed_only_on_request(kerntap):
    helper = "import kerntap, sys\nwith kerntap.range('idle'): print(flush=True), sys.stdin.read()"
    script = 'exec 3<&0; ("$0" -c "$1" <&3 &) | head -n 1; exec "$2" k'
    words = ("sh", "-c", script, sys.executable, helper, kerntap.program("record_names"))
    module = next(kerntap.build.glob("lib*/python3/dist-packages"))
    with kerntap.launch(*words, env={"PYTHONPATH": module}) as run:
        run.wait()
        summary = kerntap("report").stdout
        assert [process["running"] for process in kerntap.report()["processes"]] == [True, False]
        assert summary.startswith("trace: 1 launch, 1 kernel, 1 process still running with no")
        assert "PID" not in summary
        assert "2 processes" in kerntap("report", "--by", "process").stdout


def test_time_outside_the_cpus_kernels_is_told(kerntap):
    environment = wheels_environment()
    script = "import numpy, time; time.sleep(0.6); numpy.ones((9, 9)) @ numpy.ones((9, 9))"
    assert "Kernels took only" in kerntap.run(sys.executable, "-c", script, env=environment).stderr
    partial = kerntap.run(sys.executable, "-c", script, env=environment, flags=["--level", 1])
    assert "dgemm" in partial.stderr and "Kernels took only" not in partial.stderr


def test_model_fit_gives_its_remedy_once(kerntap):
    scripted.record(
        kerntap, [scripted.kernel(name, n, grid=n) for name in "ab" for n in (1, 9, 99)]
    )
    told = kerntap("model", "fit", "-o", "model", status=2).stderr
    assert (told.count("too few sizes"), told.count("or more different sizes")) == (2, 1)


def test_short_name_wins_over_a_pattern_in_show(kerntap):
    flux, advect = "_ZN6advect4fluxEv", "_ZN6advect6advectEv"
    scripted.record(kerntap, [scripted.kernel(flux, 9000), scripted.kernel(advect, 1000)])
    shown = kerntap.json("show", "--kernel", "advect")
    assert (shown["symbol"], shown["other_matches"]) == (advect, ["advect::flux"])


def test_follow_knows_a_short_name_once_its_kernel_comes(kerntap):
    program = (
        "sh",
        "-c",
        'echo; read go; exec "$0" _ZN1a4stepIfEEvv',
        kerntap.program("record_names"),
    )
    with kerntap.launch(*program) as run:
        run.stdout.readline()
        words = ("log", "--follow", "--format", "csv", "--name", "step<float>")
        with kerntap.start(kerntap.command, *words) as follower:
            follower.stdout.readline()
            run.communicate("\n")
            assert "a::step<float>" in follower.stdout.read()
