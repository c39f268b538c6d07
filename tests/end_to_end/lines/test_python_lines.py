"""Launches have their Python stacks by default. Python's own view of the stack is the oracle."""

import json
import sys
from pathlib import Path

import pytest
from launches import column
from pythons import PROGRAMS, WITH_TORCH, line_with, python, site_line

VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]
PLACES = ["plain", "generators", "threads", "executed", "freed", "deep"]


def frames(launch):
    return [[frame["function"], frame["file"], frame["line"]] for frame in launch["stack"] or []]


def run_places(kerntap, interpreter, how, *places, flags=()):
    """Returns the stacks that Python printed and those of the trace, each by its launch's size."""
    kerntap.environment["OCL_ICD_VENDORS"] = "/etc/OpenCL/vendors"
    kerntap.environment["PYOPENCL_NO_CACHE"] = kerntap.environment["OMP_NUM_THREADS"] = "1"
    recorder = kerntap.build / "lib/libkerntap_trace.so"
    done = kerntap.run(interpreter, PROGRAMS / "places.py", how, recorder, *places, flags=flags)
    printed = {line["size"]: line["stack"] for line in map(json.loads, done.stdout.splitlines())}
    traced = {launch["m"] or launch["global"][0]: launch for launch in kerntap.kernels()}
    return printed, traced


def check_places(kerntap, interpreter, how):
    # An OpenCL driver does not survive a fork.
    places = PLACES if how == "opencl" else [*PLACES, "forked"]
    printed, traced = run_places(kerntap, interpreter, how, *places)
    assert len(printed) > 500
    assert {size: frames(launch) for size, launch in traced.items()} == printed
    assert all(site_line(traced[size]) == stack[0][2] for size, stack in printed.items())
    assert kerntap.report()["gaps"] == []


@pytest.mark.parametrize("how", ["numpy", "opencl"])
@pytest.mark.parametrize("version", VERSIONS)
def test_stacks_are_those_that_python_sees(kerntap, version, how):
    check_places(kerntap, python(version), how)


def test_free_threaded_build(kerntap):
    check_places(kerntap, python("3.14t"), "numpy")


@pytest.mark.parametrize("how", ["numpy", "opencl", "marks"])
def test_the_systems_python(kerntap, how):
    check_places(kerntap, sys.executable, how)


def test_unknown_interpreter_is_left_alone_and_named(kerntap):
    printed, traced = run_places(kerntap, python("3.8"), "numpy", "plain")
    assert traced.keys() == printed.keys()
    assert set(column(traced.values(), "site")) == {None}
    assert column(kerntap.report()["gaps"], "reason") == ["no_python_lines"]
    assert "--stacks" not in kerntap("report", kerntap.trace, "--by", "line").stdout
    assert (
        "no Python lines, because it runs CPython 3.8." in kerntap("report", kerntap.trace).stdout
    )


def test_no_lines_records_none(kerntap):
    printed, traced = run_places(kerntap, sys.executable, "numpy", "deep", flags=["--no-lines"])
    assert traced.keys() == printed.keys() and column(traced.values(), "site") == [None]


def test_native_frames_come_before_the_python_frames_and_replace_the_interpreters(kerntap):
    printed, traced = run_places(kerntap, sys.executable, "numpy", "plain", flags=["--stacks"])
    for size, stack in printed.items():
        found = frames(traced[size])
        assert found[-len(stack) :] == stack and len(found) > len(stack)
        assert "PyEval" not in str(found)
        assert site_line(traced[size]) == stack[0][2]


def test_process_that_launches_nothing_makes_no_file(kerntap):
    kerntap.run(python(WITH_TORCH), "-c", "import torch; print(torch.ones(10**6).exp().sum())")
    assert list(kerntap.trace.glob("*.ktr")) == []


@pytest.mark.parametrize("how", ["shared", "static", "late"])
def test_embedded_interpreter(kerntap, how):
    library = [f"libpython3.{sys.version_info.minor}.so.1.0"] if how == "late" else []
    launches = kerntap.launches(kerntap.program(f"embeds_{how}"), *library)
    assert [frames(launch) for launch in launches if launch["name"] == "from_python"] == [
        [["step", "<string>", 3], ["<module>", "<string>", 4]],
        [["step", "<string>", 4], ["<module>", "<string>", 5]],
    ]
    assert [launch["site"] for launch in launches if launch["name"] == "from_host"] == 5 * [None]


def test_embedded_interpreter_without_symbols_is_a_gap(kerntap):
    kerntap.execute("strip", "-o", "stripped", kerntap.program("embeds_static"))
    assert len(kerntap.launches("./stripped")) == 7
    assert column(kerntap.report()["gaps"], "reason") == ["no_python_lines"]


def test_host_of_an_embedded_interpreter_keeps_its_native_frames(kerntap):
    launches = kerntap.launches(kerntap.program("embeds_static"), flags=["--stacks"])
    functions = [frame["function"].split("::")[-1] for frame in launches[2]["stack"]]
    assert functions[:2] == ["launch", "launch_for_python"]
    assert functions[-2:] == ["step", "<module>"]


def test_daemon_threads_may_launch_while_the_interpreter_ends(kerntap):
    script = (
        "import ctypes, sys, threading, time\n"
        "library = ctypes.CDLL(sys.argv[1])\n"
        "def work():\n"
        "    library.mark_for_ever()\n"
        "for _ in range(2): threading.Thread(target=work, daemon=True).start()\n"
        "time.sleep(0.05)\n"
    )
    library = kerntap.program("libparallel_products.so")
    for version in ("3.9", "3.11", "3.14", "3.14t"):
        kerntap.run(python(version), "-c", script, library, flags=["--quiet"])
        assert set(column(kerntap.view("line"), "line")) - {None} == {4}


def test_notebook_cells_are_named_as_in_tracebacks(kerntap):
    kerntap.environment["IPYTHONDIR"] = kerntap.environment["JUPYTER_RUNTIME_DIR"] = "jupyter"
    launches = kerntap.launches(python(WITH_TORCH), PROGRAMS / "notebook.py")
    sites = [(launch["site"]["file"], site_line(launch)) for launch in launches]
    assert sites == [("Cell In[2]", 2), ("Cell In[3]", 2), ("Cell In[2]", 2)]
    assert frames(launches[0])[1] == ["<module>", "Cell In[3]", 1]


def test_openmp_workers_have_the_line_that_opened_the_region(kerntap):
    script = PROGRAMS / "parallel_region.py"
    launches = kerntap.launches(sys.executable, script, kerntap.program("libparallel_products.so"))
    by_size = {size: [one for one in launches if one["m"] == size] for size in (2, 3, 4)}
    for size, text in ((2, "# first"), (3, "# second")):
        assert len(set(column(by_size[size], "tid"))) == 3
        assert {site_line(launch) for launch in by_size[size]} == {line_with(script, text)}
        assert {Path(launch["site"]["file"]) for launch in by_size[size]} == {script}
    assert column(by_size[4], "site", "range") == [(None, None)]


def test_recursion_past_the_limit_on_stacks_keeps_its_sites(kerntap):
    script = (
        "import numpy as np\n"
        "a = np.ones((2, 3))\n"
        "def split(depth):\n"
        "    if depth == 0: return a @ a.T\n"
        "    split(depth - 1)\n"
        "    split(depth - 1)\n"
        "split(17)\n"
    )
    kerntap.run(sys.executable, "-c", script, flags=["--quiet"])
    assert column(kerntap.view("line"), "line", "calls") == [(4, 2**17)]
    assert [frame[2] for frame in frames(kerntap.log("--last", 1)[0])] == [4, 6, 7]
