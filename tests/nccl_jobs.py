"""Runs the scenarios of fake_nccl/ranks.py as jobs."""

import os
import signal
import sys
from contextlib import contextmanager

from launches import column


def script(kerntap):
    return kerntap.source / "tests/fake_nccl/ranks.py"


def line_of(kerntap, comment):
    lines = script(kerntap).read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))


def program(kerntap, scenario, ranks=4, place="device"):
    fake = kerntap.program("libnccl_device.so" if place == "device" else "nccl_linked")
    return sys.executable, "-S", script(kerntap), fake.parent, place, ranks, scenario


def start_ranks(kerntap, scenario, ranks=4, place="device", flags=(), **options):
    """Starts one `kerntap run` for each rank, as Slurm would."""
    job = {"SLURM_NTASKS": ranks, "SLURM_JOB_ID": 9, "SLURM_STEP_ID": 1}
    command = kerntap.command, "run", "-o", kerntap.trace, *flags, "--"
    words = *command, *program(kerntap, scenario, ranks, place)
    return [kerntap.start(*words, env=job | {"SLURM_PROCID": n}, **options) for n in range(ranks)]


@contextmanager
def stopped_job(kerntap, scenario, ranks=4, place="device", flags=()):
    """Gives the `kerntap run` of a job whose ranks have all stopped, and kills them afterwards."""
    words = program(kerntap, scenario, ranks, place)
    with kerntap.launch(*words, flags=flags, start_new_session=True) as run:
        try:
            for _ in range(ranks):
                assert run.stdout.readline() == "stopped\n"
            yield run
        finally:
            os.killpg(run.pid, signal.SIGKILL)


def assert_calls_of_torch_script(rows):
    """The rows of a report for the five marked lines of gpu/scripts/torch_nccl.py."""
    assert column(rows, "collective", "calls", "timed_calls", "mean_bytes") == [
        ("AllReduce", 3, 0, 1 << 24),
        ("AllGather", 3, 3, 1 << 24),
        ("AllReduce", 3, 3, 1 << 24),
        ("SendRecv", 1, 1, 1 << 24),
        ("AllGather", 4, 4, 1 << 24),
    ]
