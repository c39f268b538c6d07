"""`run` and `env`: what they pass on, and how they fail."""

import json
import os
import pty
import signal
import stat
import sys

import pytest
from launches import column


@pytest.fixture
def lives(kerntap):
    return kerntap.program("opencl_lives")


def one_line(done):
    assert done.stderr.startswith("kerntap: ") and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def test_passes_on_stdin_arguments_and_the_exit_status(kerntap):
    script = 'cat; printf "%s|" "$@"; exit 7'
    done = kerntap.run(
        "sh", "-c", script, "sh", "[a,b]", "--", "--live", "", stdin="in\n", status=7
    )
    assert done.stdout == "in\n[a,b]|--|--live||"
    assert kerntap("run", "echo", "-o", "x", "--", "y").stdout == "-o x -- y\n"


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGHUP])
def test_passes_on_signals(kerntap, sent):
    script = f"""
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [{int(sent)}])
print(flush=True)
sys.exit(9 if signal.sigtimedwait([{int(sent)}], 20) else 1)
"""
    with kerntap.start(kerntap.command, "run", "--", sys.executable, "-c", script) as run:
        run.stdout.readline()
        run.send_signal(sent)
        assert run.wait(timeout=30) == 9


@pytest.mark.parametrize("sender", ["terminal", "killpg"])
def test_signal_to_the_whole_group_reaches_the_program_once(kerntap, sender):
    script = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print(flush=True)
signal.sigwait([signal.SIGINT])
sys.exit(3 if signal.sigtimedwait([signal.SIGINT], 0.5) is None else 4)
"""
    controller, terminal = pty.openpty()
    command = (
        "setsid",
        "--ctty",
        "--wait",
        kerntap.command,
        "run",
        "--",
        sys.executable,
        "-c",
        script,
    )
    with kerntap.start(*command, stdin=terminal) as run:
        run.stdout.readline()
        if sender == "terminal":
            os.write(controller, b"\x03")
        else:
            os.killpg(run.pid, signal.SIGINT)
        assert run.wait(timeout=30) == 3


def test_program_starts_with_the_signal_state_and_descriptors_it_would_have(kerntap):
    program = ("sh", "-c", "ls /proc/self/fd; exec grep -E '^Sig(Blk|Ign)' /proc/self/status")
    assert kerntap.run(*program).stdout == kerntap.execute(*program).stdout


def test_program_that_cannot_start(kerntap):
    assert "command not found" in one_line(kerntap.run("no-such-program", status=127))
    assert "Permission denied" in one_line(
        kerntap.run(kerntap.source / "CMakeLists.txt", status=126)
    )
    script = kerntap.folder / "script"
    script.write_text("#!/no/such/interpreter\n")
    script.chmod(0o755)
    assert "script: cannot run it" in one_line(kerntap.run(script, status=127))
    assert not kerntap.trace.exists()


@pytest.mark.parametrize("place", ["/proc/nowhere/trace", "/dev/null/trace", "/dev/null"])
def test_unwritable_folder_stops_the_run(kerntap, place):
    done = kerntap("run", "-o", place, "--", "echo", "ran", status=125)
    assert "choose another place with -o" in one_line(done) and done.stdout == ""


@pytest.mark.parametrize(
    "words", [[], ["--bogus", "--", "true"], ["--taps", "metal", "--", "true"]]
)
def test_bad_usage_of_run_is_125(kerntap, words):
    one_line(kerntap("run", *words, status=125))


def test_never_overwrites_unasked_and_never_other_files(kerntap, lives):
    kerntap.run(lives, "count", 3)
    assert "--force" in one_line(kerntap("run", "-o", kerntap.trace, "--", "true", status=125))
    kerntap.run("no-such-program", status=127)
    assert len(kerntap.log()) == 3
    (kerntap.trace / "notes.txt").write_text("mine")
    assert len(kerntap.launches(lives, "count", 1)) == 1
    assert (kerntap.trace / "notes.txt").read_text() == "mine"
    assert "other files" in one_line(kerntap("run", "--force", "-o", ".", "--", "true", status=125))


def test_only_its_owner_can_read_a_trace(kerntap, lives):
    kerntap.run(lives, "count", 1, umask=0)
    assert stat.S_IMODE(kerntap.trace.stat().st_mode) == 0o700
    modes = {(path.suffix, stat.S_IMODE(path.stat().st_mode)) for path in kerntap.trace.iterdir()}
    suffixes = (".json", ".ktr", ".ktsym", ".samples", ".status", ".txt")
    assert modes == {(suffix, 0o600) for suffix in suffixes}


def test_commands_default_to_the_latest_trace(kerntap, lives, tmp_path_factory):
    assert "no trace in this directory" in one_line(kerntap("report", status=2))
    for count, place in [(1, []), (2, []), (3, ["-o", tmp_path_factory.mktemp("elsewhere")])]:
        kerntap("run", *place, "--", lives, "count", count)
        assert kerntap.json("report")["launches"] == count
    assert len(list(kerntap.folder.glob("kerntap-opencl_lives-[12]"))) == 2


def test_summary_goes_to_stderr(kerntap, lives):
    done = kerntap.run(lives, "count", 3)
    assert done.stdout == "" and "3 launches, 1 kernel" in done.stderr
    assert kerntap.run(lives, "count", 3, flags=["--quiet"]).stderr == ""


def test_only_records_the_named_kernels(kerntap, lives):
    assert column(kerntap.launches(lives, "named", *"abcab", flags=["--only", "a,c"]), "name") == [
        *"aca"
    ]
    assert kerntap.report()["filtered"] == 2


def test_only_takes_a_template_as_report_prints_it(kerntap):
    program = (kerntap.program("record_names"), "_Z5saxpyIfEvi", "_Z4scalIfEvi")
    assert "all of saxpy" in kerntap.run(*program, flags=["--only", "saxpy<float>"]).stderr
    assert column(kerntap.log(), "name") == ["saxpy<float>"]


def test_empty_trace_comes_with_its_reason(kerntap, lives):
    def reason(*program, **options):
        return " ".join(kerntap.run(*program, **options).stderr.split())

    assert "no process used a back end" in reason("true")
    assert "started OpenCL but launched nothing" in reason(lives, "count", 0)
    assert "--only z matched none of 2 launches" in reason(lives, "count", 2, flags=["--only", "z"])
    assert "matched none" in kerntap("log").stderr
    assert "no process used" in reason("true", flags=["--quiet"])


def test_live_prints_launches_while_the_program_runs(kerntap, lives):
    with kerntap.start(
        kerntap.command, "run", "--live", "-q", "--", lives, "gated", stdin=-1
    ) as run:
        _, finished, held = (run.stderr.readline() for _ in range(3))
        assert "a[1, 1](i=0)" in finished and "unknown" in held and "b[1, 1]" in held
        _, rest = run.communicate("\n", timeout=60)
    assert rest.count("has ended") == 1 and rest.count("c[1, 1]") == 1 and "b[" not in rest


def test_env_records_a_job_script(kerntap, lives):
    job = 'eval "$("$0" env -o "$1" --only a)"; "$2" named a b; "$2" count 2'
    kerntap.trace = kerntap.folder / "it's $here"
    kerntap.execute("sh", "-ec", job, kerntap.command, kerntap.trace, lives)
    assert column(kerntap.report()["processes"], "launches") == [1, 2]


def test_inner_run_takes_over_from_an_outer_one(kerntap, lives):
    kerntap.run(
        kerntap.command, "run", "-o", "inner", "--", lives, "count", 2, flags=["--only", "z"]
    )
    assert kerntap.log() == []
    kerntap.trace = kerntap.folder / "inner"
    assert len(kerntap.log()) == 2


def test_users_cuda_injection_is_passed_on(kerntap):
    kerntap.program("synthetic_cuda")
    theirs = {"CUDA_INJECTION64_PATH": "/their/tool.so", "NVTX_INJECTION64_PATH": "/their/nvtx.so"}
    done = kerntap("env", "--format", "json", env=theirs)
    exports = json.loads(done.stdout)
    assert exports["KERNTAP_CUDA_NEXT_INJECTION"] == "/their/tool.so"
    assert exports["NVTX_INJECTION64_PATH"] == "/their/nvtx.so" and "NVTX ranges" in done.stderr


def test_a_lock_that_outlasts_its_process_for_a_moment_is_waited_for(kerntap):
    script = (
        f"{kerntap.program('marks_c')}; exec 3< $(ls trace/*.ktr); flock 3; sleep 0.3 >&- 2>&- &"
    )
    assert "still being written" not in " ".join(kerntap.run("sh", "-c", script).stderr.split())
