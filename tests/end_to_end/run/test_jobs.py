"""Many ranks, one trace. Open MPI is real. The other launchers are only their variables."""

import re
import resource
import shutil
import struct
import time

import pytest
from launches import column

SLOT_BYTES, CLOCK_ERROR_AT = 4096, 32  # In tasks.status.
LAUNCHERS = {
    "open_mpi": "OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_SIZE={size} PMIX_NAMESPACE={job}",
    "mpich": "PMI_RANK={rank} PMI_SIZE={size} PMI_JOBID={job}",
    "cray": "PMI_RANK={rank} PMI_SIZE={size} PMI_JOBID=9 SLURM_JOB_ID=9 SLURM_STEP_ID={job}",
    "pals": "PMI_RANK={rank} PMI_SIZE={size} PALS_APID={job}",
    "prterun": "PMIX_RANK={rank} PMIX_NAMESPACE=prterun-node-{job}@1",
    "slurm": "SLURM_PROCID={rank} SLURM_NTASKS={size} SLURM_JOB_ID=9 SLURM_STEP_ID={job}",
    "torchrun": "RANK={rank} WORLD_SIZE={size} TORCHELASTIC_RUN_ID={job}",
}


def variables(rank, size=2, job=1, launcher="slurm"):
    words = LAUNCHERS[launcher].format(rank=rank, size=size, job=job).split()
    return dict(word.split("=") for word in words)


def start(kerntap, env, *program, flags=("-o", "trace")):
    program = program or (kerntap.program("record_names"), "k")
    return kerntap.start(kerntap.command, "run", *flags, "--", *program, env=env, stdin=-1)


def finish(processes, status=0):
    """Returns all that they wrote to standard error."""
    errors = "".join(process.communicate(timeout=60)[1] for process in processes)
    assert [process.returncode for process in processes] == [status] * len(processes), errors
    return errors


def by_process(kerntap):
    return kerntap.json("report", "trace", "--by", "process")


@pytest.fixture
def mpirun(kerntap):
    program = kerntap.program("mpi_job")
    kerntap.environment |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    command = [shutil.which("mpirun.openmpi") or "mpirun", "--oversubscribe", "-n", 4]

    def run(*arguments, status=0):
        words = [kerntap.command, "run", "-o", "trace", "--", program, *arguments]
        return kerntap.execute(*command, *words, status=status)

    return run


def test_open_mpi_job_gives_one_trace_and_its_slow_rank(kerntap, mpirun):
    done = mpirun(2)
    assert done.stdout == "total 6\n" * 4
    assert done.stderr.count("40 launches, 2 kernels, 4 ranks") == done.stderr.count("CALLS") == 1
    assert "The slowest is rank 2" in done.stderr
    assert len(list(kerntap.trace.glob("*.ktr"))) == 4
    report = by_process(kerntap)
    assert sorted(column(report["processes"], "rank", "launches")) == [(n, 10) for n in range(4)]
    slowest = {row["name"]: row["slowest_rank"] for row in report["imbalance"]}
    assert slowest == {"solve": 2, "pack": 0}
    table = kerntap("report", "trace", "--by", "process").stdout
    assert re.search(r"rank 2 +solve", table) and re.search(r"rank 0 +pack", table)
    assert column(kerntap.log("--rank", 3), "rank") == [3] * 10


def test_second_open_mpi_job_is_refused_the_trace(kerntap, mpirun):
    mpirun(1)
    before = kerntap.log()
    done = mpirun(1, status=125)
    assert "--force" in done.stderr and "total" not in done.stdout
    assert kerntap.log() == before


def test_dead_rank_is_read_and_blamed(kerntap, mpirun):
    done = mpirun(2, 1, status=134)
    assert done.stderr.count("Certain: this launch") == 1
    (suspect,) = kerntap.blame()["suspects"]
    assert (suspect["rank"], suspect["name"]) == (1, "solve")
    assert column(kerntap.log("--rank", 1), "status") == ["done"] * 7 + ["unknown"]
    assert {row["rank"] for row in kerntap.log()} == {0, 1, 2, 3}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_join_and_another_job_is_refused(kerntap, launcher):
    errors = finish([start(kerntap, variables(rank, 8, 1, launcher)) for rank in range(8)])
    assert errors.count("8 launches, 1 kernel, 8 ranks") == errors.count("CALLS") == 1
    assert "--force" in finish([start(kerntap, variables(0, 8, 2, launcher))], 125)
    assert sorted(column(kerntap.log(), "rank")) == list(range(8))


def test_ranks_agree_on_a_name(kerntap):
    finish([start(kerntap, variables(rank, 4), flags=()) for rank in range(4)])
    (kerntap.trace,) = kerntap.folder.glob("kerntap-*")
    assert len(kerntap.log()) == 4


def test_force_replaces_an_old_job_once(kerntap):
    for job, size in ((1, 3), (2, 6)):
        flags = ("--force", "-o", "trace")
        finish([start(kerntap, variables(rank, size, job), flags=flags) for rank in range(size)])
        assert sorted(column(kerntap.log(), "rank")) == list(range(size))


def test_running_job_keeps_its_trace_even_from_force(kerntap):
    waiting = start(kerntap, variables(0), kerntap.program("bad_days"), "interrupted", 3)
    assert waiting.stdout.readline() == "waiting\n"
    finish([start(kerntap, variables(1, job=2), flags=("--force", "-o", "trace"))], 125)
    finish([start(kerntap, variables(1))])
    finish([waiting], 7)
    assert sorted(column(kerntap.log(), "rank")) == [0] * 6 + [1]


def test_rank_that_never_came_is_a_loss(kerntap):
    errors = finish([start(kerntap, variables(rank, 4)) for rank in (0, 3)])
    assert errors.count("1-2") == 1
    assert kerntap.report()["loss"]["missing_ranks"] == [1, 2]


def test_launcher_under_run_still_gives_ranks(kerntap):
    script = 'for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 "$0" k; done'
    launches = kerntap.launches("sh", "-c", script, kerntap.program("record_names"))
    assert column(launches, "rank") == [0, 1]


def test_innermost_launcher_gives_the_rank(kerntap):
    ranks = [variables(0, 1) | variables(rank, launcher="torchrun") for rank in range(2)]
    finish([start(kerntap, env) for env in ranks])
    assert sorted(column(kerntap.log(), "rank")) == [0, 1]


@pytest.mark.parametrize(
    "env",
    [
        {"RANK": 1, "WORLD_SIZE": 2},
        {"SLURM_PROCID": 0, "SLURM_NTASKS": 4},
        # The steps of a batch script, of `salloc`'s shell and of a process adopted from outside.
        *(variables(0, 4, job=step) for step in (-5, -6, -4, 4294967291, 4294967290)),
    ],
)
def test_variables_without_a_launcher_make_no_job(kerntap, env):
    assert "CALLS" in finish([start(kerntap, env)])
    assert column(kerntap.log(), "rank") == [None]
    assert kerntap.report()["loss"]["missing_ranks"] == []


def test_prterun_inside_slurm_gives_the_rank_and_only_gaps_are_missing(kerntap):
    daemon = variables(0, 8) | {"PMI_RANK": 0, "PMI_SIZE": 8, "PRTE_LAUNCHED": 1}
    finish([start(kerntap, daemon | variables(rank, launcher="prterun")) for rank in (0, 2)])
    assert sorted(column(kerntap.log(), "rank")) == [0, 2]
    assert kerntap.report()["loss"]["missing_ranks"] == [1]


def test_slurm_gives_the_count_when_it_is_the_pmix_server(kerntap):
    finish([start(kerntap, variables(0) | {"PMIX_RANK": 0, "PMIX_NAMESPACE": "slurm.pmix.9.1"})])
    assert kerntap.report()["loss"]["missing_ranks"] == [1]


@pytest.fixture
def two_hosts(kerntap):
    preload = {"LD_PRELOAD": kerntap.program("libother_host.so")}
    program = ("env", "TEST_PID=4711", kerntap.program("record_names"), "k")
    ranks = [variables(rank) | preload | {"TEST_HOST": f"node{rank}"} for rank in range(2)]
    finish([start(kerntap, env, *program) for env in ranks])


@pytest.mark.usefixtures("two_hosts")
def test_equal_pids_on_two_hosts_do_not_collide(kerntap):
    launches = kerntap.log()
    assert sorted(column(launches, "host", "pid")) == [("node0", 4711), ("node1", 4711)]
    assert len(set(column(launches, "id"))) == 2
    assert column(kerntap.log("--host", "node1"), "rank") == [1]


@pytest.mark.usefixtures("two_hosts")
@pytest.mark.parametrize(
    ("errors_ns", "within_ns", "words"),
    [((10**6, 2 * 10**6), 3 * 10**6, "within 3.00 ms"), ((10**6, -1), None, "may be far apart")],
)
def test_report_says_how_well_clocks_agree(kerntap, errors_ns, within_ns, words):
    with (kerntap.trace / "tasks.status").open("r+b") as file:
        for rank, error_ns in enumerate(errors_ns):
            file.seek(SLOT_BYTES * rank + CLOCK_ERROR_AT)
            file.write(struct.pack("<q", error_ns))
    assert kerntap.report()["clocks"]["within_ns"] == within_ns
    assert words in " ".join(kerntap("report", "trace").stdout.split())


def test_thousand_ranks_need_few_open_files(kerntap):
    script = 'for rank in $(seq 0 999); do PMI_RANK=$rank PMI_SIZE=1000 "$0" a b; done'
    kerntap.run("sh", "-c", script, kerntap.program("record_names"), flags=["--quiet"])

    def few(*words):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

        return kerntap(*words, "trace", preexec_fn=limit).stdout

    assert "2,000 launches, 2 kernels, 1,000 ranks" in few("report", "--by", "process")
    assert len(few("log", "--format", "jsonl").splitlines()) == 2000
    assert "rank 999" in few("report", "--format", "html")
    few("export", "--to", "perfetto", "-o", "out")


def test_rank_without_a_file_counts_and_its_crash_is_told(kerntap):
    finish([start(kerntap, variables(2, 3), "sh", "-c", "ulimit -c 0; kill -SEGV $$")], 139)
    finish([start(kerntap, variables(rank, 3)) for rank in range(2)])
    balance = by_process(kerntap)["balance"]
    assert (balance["workers"], balance["min_ns"], balance["mean_ns"]) == (2, 0, 666)
    for words in ("report", "report --format html", "blame"):
        assert "The program of rank 2 was killed by signal 11" in kerntap(*words.split()).stdout


def worker(agent, rank, size, job="none", port=29500, restarts=0, nodes=None):
    """What the torchrun `agent` gives a worker. As a rule each node has one."""
    return variables(rank, size, job, "torchrun") | {
        "GROUP_WORLD_SIZE": nodes or size,
        "MASTER_PORT": port,
        "TORCHELASTIC_RESTART_COUNT": restarts,
        "TORCHELASTIC_ERROR_FILE": f"/tmp/{agent}/attempt_{restarts}/0/error.json",
    }


def files_in(folder):
    return len(list(folder.glob("*.ktr")))


def test_restart_joins_its_own_job_alone(kerntap):
    def attempt(agent, restarts, flags=(), status=0):
        ranks = [worker(agent, rank, 2, restarts=restarts, nodes=1) for rank in range(2)]
        finish([start(kerntap, env, flags=flags) for env in ranks], status)

    for agent, restarts in (("a", 0), ("b", 0), ("b", 1)):
        attempt(agent, restarts)
    first, second = sorted(kerntap.folder.glob("kerntap-*"))
    attempt("c", 0, ("-o", second), 125)
    assert (files_in(first), files_in(second)) == (2, 4)


@pytest.mark.parametrize("job", ["none", "my-id"])
@pytest.mark.parametrize("force", [[], ["--force"]])
def test_elastic_job_keeps_one_trace_as_nodes_join_and_leave(kerntap, job, force):
    # Each round lists its nodes by rank. A new node starts first, and may get any rank.
    for port, agents in enumerate(["a", "ba", "cab", "ab"]):
        ranks = [worker(agent, rank, len(agents), job, port) for rank, agent in enumerate(agents)]
        workers = []
        for env in ranks:
            workers.append(start(kerntap, env, flags=(*force, "-o", "trace")))
            time.sleep(0.1)
        assert "is taken" not in finish(workers)
    assert sorted(column(kerntap.log(), "rank")) == [0, 0, 0, 0, 1, 1, 1, 2]
    assert by_process(kerntap)["balance"]["calls"] == 8
    assert kerntap.report()["loss"]["missing_ranks"] == []


def test_new_elastic_job_with_an_old_id_stays_out_of_the_old_trace(kerntap):
    for agents in ("ab", "cd"):
        ranks = [worker(agent, rank, 2, "my-id") for rank, agent in enumerate(agents)]
        errors = finish([start(kerntap, env) for env in ranks])
    assert "trace is taken, so rank 1 records into trace-1" in errors
    assert (files_in(kerntap.trace), files_in(kerntap.folder / "trace-1")) == (2, 2)


@pytest.mark.parametrize("again", [{}, {"SLURM_RESTART_COUNT": 1}])
def test_job_that_is_under_way_records_beside_a_folder_that_is_taken(kerntap, again):
    for more in ({}, again):
        finish([start(kerntap, variables(rank) | more) for rank in range(2)])
    assert (files_in(kerntap.trace), files_in(kerntap.folder / "trace-1")) == (2, 2)


def test_rank_that_cannot_write_the_trace_runs_all_the_same(kerntap):
    script = 'echo "ran$KERNTAP_TRACE"; exit 3'
    words = ("run", "-o", "/dev/null/trace", "--", "sh", "-c", script)
    done = kerntap(*words, env=variables(1), status=3)
    assert done.stdout == "ran\n"
    assert "rank 1 runs without being recorded: /dev/null/trace" in done.stderr


def test_files_copied_from_other_folders_are_no_loss(kerntap):
    folders = enumerate(("trace", "other"))
    finish([start(kerntap, variables(rank), flags=("-o", folder)) for rank, folder in folders])
    shutil.copy(*kerntap.folder.glob("other/*.ktr"), kerntap.trace)
    report = kerntap.report()
    assert (report["launches"], report["loss"]["missing_ranks"]) == (2, [])
