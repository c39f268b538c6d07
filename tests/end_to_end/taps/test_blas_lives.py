"""The BLAS tap in programs that could upset it, and in those that cannot take it."""

import shutil
import signal
import sys

import pytest
from blas_libraries import REFERENCE, SYSTEM, installed
from launches import all_timed, column, values


@pytest.fixture
def lives(kerntap):
    return kerntap.program("blas_lives")


def compile_c(kerntap, name, source, *flags):
    kerntap.execute("cc", "-x", "c", "-", "-o", name, *flags, stdin=source)
    return kerntap.folder / name


def test_calls_from_constructors_and_through_stored_pointers(kerntap, lives):
    assert column(kerntap.launches(lives, "pointers"), "m", "transposes") == [
        (size, "NT") for size in (1, 2, 3)
    ]


def test_forked_child_goes_on_recording(kerntap, lives):
    pids = dict(column(kerntap.launches(lives, "forks"), "m", "pid"))
    assert pids[1] == pids[3] != pids[2]


def test_workspace_query_is_no_launch_and_a_refused_call_has_no_flops(kerntap, lives):
    launches = kerntap.launches(lives, "queries", env=REFERENCE)[1:]
    assert column(launches, "name", "status", "error", "flops") == [
        ("dgeqrf", "done", None, 136),
        ("dgeqrf", "failed", "invalid argument lwork", None),
    ]


def test_error_handler_that_jumps_or_throws_hides_no_later_call(kerntap, lives):
    launches = kerntap.launches(lives, "escapes", env=REFERENCE | {"LD_BIND_NOW": 1})[1:]
    assert column(launches, "name", "status", "parent") == 2 * [
        ("dgeqrf", "unknown", None),
        ("dgemm", "done", None),
    ]


@pytest.mark.parametrize("way", ["longjmp", "siglongjmp", "throw"])
def test_call_that_was_left_is_no_suspect_of_a_later_crash(kerntap, lives, way):
    kerntap.run(lives, "crashes_after_error", way, env=REFERENCE, status=128 + signal.SIGSEGV)
    blame = kerntap.blame()
    assert (blame["cause"], blame["certain"], blame["suspects"]) == ("crash", False, [])


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_jump_is_seen_through_a_sanitizers_own_longjmp(kerntap, sanitizer):
    program = ["setarch", "-R", kerntap.program(f"blas_lives_{sanitizer}")]
    environment = REFERENCE | {"ASAN_OPTIONS": "handle_segv=0", "TSAN_OPTIONS": "handle_segv=0"}
    crashed = 128 + signal.SIGSEGV
    kerntap.run(*program, "crashes_after_error", "longjmp", env=environment, status=crashed)
    assert kerntap.blame()["suspects"] == []


def test_jump_that_stays_inside_a_call_leaves_it_the_suspect(kerntap, lives):
    kerntap.run(lives, "crashes_after_error", "stay", env=REFERENCE, status=128 + signal.SIGSEGV)
    blame = kerntap.blame()
    assert blame["certain"] and column(blame["suspects"], "name") == ["dgeqrf"]


LEFT_BY_A_CALLBACK = """
import time, numpy, scipy.linalg
try:
    scipy.linalg.schur(numpy.eye(3), sort=lambda *parts: 1 / 0)
except ZeroDivisionError:
    time.sleep(1)
"""


def test_call_that_a_python_exception_left_is_no_hang(kerntap):
    installed("/usr/lib/python3/dist-packages", "scipy")
    done = kerntap.run(sys.executable, "-c", LEFT_BY_A_CALLBACK, flags=["--hang-after", "200ms"])
    assert column(kerntap.log(), "name", "status")[-1] == ("dgees", "unknown")
    assert "no progress" not in done.stderr


def test_call_that_crashes_is_unknown_and_has_its_arguments(kerntap, lives):
    last = kerntap.launches(lives, "crashes", status=128 + signal.SIGSEGV)[-1]
    assert (last["status"], last["m"], values(last)[11]) == ("unknown", 8, "0x0")


def test_calls_nest_in_marks_and_obey_pauses(kerntap, lives):
    assert (
        kerntap.run(lives, "marked").stdout == kerntap.execute(lives, "marked").stdout == "1000\n"
    )
    launches = kerntap.log()[1:]
    assert column(launches, "name", "flops", "group") == [
        ("owner", 1000, None),
        ("dgemm", None, None),
        ("plain", None, "inner"),
        ("dgemm", 54, "inner"),
        ("dgemm", 250, None),
    ]
    assert launches[1]["parent"] == launches[0]["id"] and launches[1]["stated_flops"] == 16


def test_only_and_taps_leave_calls_out(kerntap, lives):
    assert column(kerntap.launches(lives, "queries", flags=["--only", "dgemm"]), "name") == [
        "dgemm"
    ]
    assert kerntap.report()["filtered"] == 2
    if "opencl" in kerntap.run("true").stderr:
        kerntap.run("printenv", "LD_PRELOAD", flags=["--taps", "opencl"], status=1)


def test_stacks_name_the_caller_and_its_line(kerntap, lives):
    source = (kerntap.source / "tests/programs/blas/blas_lives.cpp").read_text().splitlines()
    line = next(index for index, text in enumerate(source) if "The call site." in text)
    launch = kerntap.launches(lives, "pointers", flags=["--stacks"])[-1]
    site = launch["site"]
    assert "multiply" in site["function"] and site["file"].endswith("blas_lives.cpp")
    assert site["line"] == line and "main" in column(launch["stack"], "function")
    assert f"blas_lives.cpp:{line}" in kerntap("log", kerntap.trace).stdout


@pytest.mark.parametrize("kind", ["plain", "jemalloc", "address", "leak", "thread"])
def test_threads_under_each_allocator_and_sanitizer(kerntap, lives, kind):
    program, environment = [lives], REFERENCE
    if kind == "jemalloc":
        environment = REFERENCE | {"LD_PRELOAD": installed(SYSTEM, "libjemalloc.so.2")}
    elif kind != "plain":
        # ThreadSanitizer can fail to start where addresses are randomized widely.
        program = ["setarch", "-R", kerntap.program(f"blas_lives_{kind}")]
    assert kerntap.run(*program, "threads", 500, env=environment, flags=["-q"]).stderr == ""
    launches = kerntap.log()
    assert len(launches) == 2001 and len(set(column(launches, "tid"))) == 5 and all_timed(launches)


def test_address_sanitizer_starts_when_a_script_replaces_its_options(kerntap):
    program = kerntap.program("blas_lives_address")
    assert len(kerntap.launches("env", "ASAN_OPTIONS=detect_leaks=1", program, "pointers")) == 3


def test_library_with_much_static_thread_local_storage(kerntap, lives):
    source = "__thread char room[65536]; char* use(void) { return room; }"
    library = compile_c(kerntap, "tls.so", source, "-shared", "-fPIC", "-ftls-model=initial-exec")
    assert len(kerntap.launches(lives, "pointers", env={"LD_PRELOAD": library})) == 3


def test_watcher_needs_no_library_and_no_symbol_version(kerntap):
    watcher = next(kerntap.build.glob("lib*/kerntap/libkerntap_watcher.so"))
    described = kerntap.execute("readelf", "--dynamic", "--segments", watcher).stdout
    assert "INIT_ARRAY" in described
    assert [word for word in ("NEEDED", "VERNEED", " TLS ") if word in described] == []
    assert "libkerntap_blas" not in kerntap.run("cat", "/proc/self/maps").stdout


def test_static_program_runs_and_kerntap_says_why_it_has_no_tap(kerntap):
    program = compile_c(kerntap, "alone", "int main(void) { return 3; }", "-static")
    assert (
        "without the BLAS tap: alone is linked statically" in kerntap.run(program, status=3).stderr
    )


def test_process_that_cannot_load_the_tap_runs_and_is_a_gap(kerntap, lives):
    for folder in ("bin", next(kerntap.build.glob("lib*/kerntap")).parent.name):
        shutil.copytree(kerntap.build / folder, kerntap.folder / "copy" / folder, symlinks=True)
    next(kerntap.folder.glob("copy/lib*/kerntap/libkerntap_blas.so")).write_text("damaged")
    kerntap.command = kerntap.folder / "copy/bin/kerntap"
    assert "ran without all or part of the BLAS tap" in kerntap.run(lives, "pointers").stderr
    (gap,) = kerntap.report()["gaps"]
    assert gap["reason"] == "not_tapped" and "libkerntap_blas.so" in gap["message"]


@pytest.mark.parametrize("earlier", ["", "libblas.so.3"])
def test_library_that_loads_unseen_is_a_gap(kerntap, earlier):
    installed(SYSTEM, "libblas.so.3")
    library = compile_c(kerntap, "bare.so", "void dgemm_(void) {}", "-shared", "-nostartfiles")
    script = "import ctypes, sys; [ctypes.CDLL(path) for path in sys.argv[1:]]"
    kerntap.run(sys.executable, "-c", script, earlier, library)
    (gap,) = kerntap.report()["gaps"]
    assert "bare.so was loaded without the usual start-up code" in gap["message"]
