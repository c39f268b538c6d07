"""How `run` chooses the launches to capture."""

import os
import sys
import textwrap

import numpy as np
import pytest
from captures import capture, listed, replay
from launches import column

#: Each launch stores its own tag. With TRIALS, an autotuner launches the same kernel first.
JOB = textwrap.dedent("""\
    import os, time, numpy as np, pyopencl as cl
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    source = "".join(f"kernel void {n}(global int* x, int tag) {{ *x = tag; }}" for n in "ab")
    program = cl.Program(queue.context, source).build()
    a, b, x = program.a, program.b, cl.Buffer(queue.context, 0, 4)
    def launch(kernel, tag):
        kernel(queue, (1,), None, x, np.int32(tag))
    def tune():
        for _ in range(int(os.environ.get("TRIALS", 0))):
            launch(a, -1)
    tune()
    for step in range(12):
        launch(a, 10 * step)
        launch(b, 10 * step + 1)
        launch(a, 10 * step + 2)
        queue.finish()
    """)


@pytest.fixture
def job(kerntap):
    pytest.importorskip("pyopencl")
    kerntap.environment["PYOPENCL_CTX"] = "portable"
    (kerntap.folder / "job.py").write_text(JOB)
    return sys.executable, "job.py"


@pytest.fixture
def saxpy(kerntap):
    return kerntap.program("opencl_captures"), "in_place"


def captured_tags(kerntap):
    tags = {launch["id"]: launch["args"][1]["value"] for launch in kerntap.kernels()}
    return [tags[row["id"]] for row in listed(kerntap)]


@pytest.mark.parametrize(
    ("flags", "tags"),
    [
        ("--capture b", [1]),
        ("--capture a@4 --capture b@2-3,12", [11, 12, 21, 111]),
        ("--capture ?@each --capture a", [0, 1]),
        ("--capture-line job.py:15", [2]),
        ("--capture a@3 --capture-line job.py:13 --capture-line job.py:15", [20, 22]),
    ],
)
def test_a_name_or_a_line_needs_no_earlier_trace(kerntap, job, flags, tags):
    assert "found" not in kerntap.run(*job, flags=flags.split()).stderr
    assert captured_tags(kerntap) == tags


def test_an_earlier_traces_ids_and_steps_survive_another_autotuning(kerntap, job):
    kerntap("run", "-o", "earlier", "--", *job, env={"TRIALS": 3})
    launches = map(kerntap.json("log", "earlier").__getitem__, (3 + 17, 3 + 19))
    ids = ",".join(str(launch["id"]) for launch in launches)
    kerntap.run(*job, flags=["--capture-launch", ids], env={"TRIALS": 8})
    assert captured_tags(kerntap) == [52, 61]
    replay(kerntap, "--name", "b", "--npy", "out")
    assert np.load(kerntap.folder / "out/x.before.npy").tolist() == [60]

    of_step = [x for x in kerntap.json("log", "earlier") if x["step"] == 7 and x["name"] == "a"]
    flags = ["--capture-from", "earlier", "--capture-step", "7", "--capture", "a@2"]
    kerntap.run(*job, flags=flags)
    assert captured_tags(kerntap) == [of_step[1]["args"][1]["value"]]


def test_a_native_line_is_found_through_an_earlier_trace_with_stacks(kerntap):
    program = kerntap.program("opencl_memory"), "keeps", "3"
    last = kerntap.launches(*program, flags=["--stacks"])[-1]
    line = f"{os.path.basename(last['site']['file'])}:{last['site']['line']}"
    first = kerntap.log("--line", line)[0]
    assert "--stacks" in kerntap("run", "--capture-line", line, "--", *program).stderr
    kerntap.run(*program, flags=["--capture-line", line, "--capture-from", "trace"])
    assert listed(kerntap)[0]["id"] == first["id"]


def test_only_the_rank_of_the_earlier_launch_captures(kerntap, saxpy):
    def run_job(trace, *flags):
        ranks = [
            kerntap.start(
                *(kerntap.command, "run", "-o", trace, *flags, "--", *saxpy),
                env={"PMI_RANK": rank, "PMI_SIZE": 2},
            )
            for rank in range(2)
        ]
        assert [rank.communicate() and rank.returncode for rank in ranks] == [0, 0]

    run_job("earlier")
    chosen = kerntap.json("log", "earlier", "--rank", "1")[1]
    run_job("trace", "--capture-from", "earlier", "--capture-launch", chosen["id"])
    assert column(listed(kerntap), "id") == [kerntap.log("--rank", "1")[1]["id"]]


def test_the_exports_of_env_capture_too(kerntap, saxpy):
    kerntap.execute(
        "sh", "-c", 'eval "$("$0" env -o trace --capture saxpy@2)" && "$@"', kerntap.command, *saxpy
    )
    assert column(listed(kerntap), "id") == [2]


@pytest.mark.parametrize(
    ("choice", "words"),
    [("saxpi", "did you mean saxpy"), ("saxpy@4", "found no launch"), ("saxpy@3-4", "only some")],
)
def test_a_choice_that_is_not_met_is_told(kerntap, saxpy, choice, words):
    assert words in capture(kerntap, *saxpy, choices=[choice], flags=["--quiet"]).stderr


def test_a_cpu_kernel_cannot_be_captured(kerntap):
    assert (
        "no CUDA or OpenCL kernel"
        in capture(kerntap, kerntap.program("marks_c"), choices=["*"]).stderr
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--capture saxpy@0", "count from 1"),
        ("--capture saxpy@x", "write it like"),
        ("--capture @3", "names no launches"),
        ("--capture saxpy --light", "--light cannot"),
        ("--capture saxpy --taps blas", "add cuda or opencl"),
        ("--capture-limit 1GB", "no launch is chosen"),
        ("--capture-launch 1-5000", "too much"),
        ("--capture-step 3", "record one with"),
    ],
)
def test_a_bad_choice_is_refused_before_the_program_runs(kerntap, saxpy, flags, words):
    done = kerntap.run(*saxpy, flags=flags.split(), status=125)
    assert words in done.stderr and done.stdout == "" and not kerntap.trace.exists()


def test_an_unfit_earlier_trace_is_refused_and_kept(kerntap, saxpy):
    kerntap.run(*saxpy)
    for program, flag, words in [
        (saxpy, "--capture-launch=4", "has no launch of a CUDA or OpenCL kernel"),
        (saxpy, "--capture-step=40", "has no "),
        ((*saxpy, "2048"), "--capture-launch=1", "is of another command"),
    ]:
        assert words in kerntap.run(*program, flags=[flag], status=125).stderr
    assert len(kerntap.kernels()) == 3
