"""Drives the real command. KERNTAP_BUILD names the build folder, if it is not ./build."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from launches import tags

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KERNTAP_BUILD", SOURCE / "build")).resolve()
TIMEOUT_SECONDS = 120
TOOLKIT_LIBRARIES = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64"


class Kerntap:
    """Runs commands in a scratch folder, with the trace in `trace`."""

    source = SOURCE
    build = BUILD

    def __init__(self, folder):
        self.folder = folder
        self.trace = folder / "trace"
        self.command = BUILD / "bin/kerntap"
        self.environment = {k: v for k, v in os.environ.items() if k != "COLUMNS"}
        self.environment["XDG_STATE_HOME"] = str(folder / "state")

    def program(self, name):
        path = BUILD / "tests" / name
        if not path.exists():
            pytest.skip(f"{name} was not built: its toolkit is missing")
        return path

    def start(self, *words, env=None, **options):
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "cwd": self.folder,
        } | options
        environment = self.environment | {k: str(v) for k, v in (env or {}).items()}
        command = [word if isinstance(word, bytes) else str(word) for word in words]
        return subprocess.Popen(command, env=environment, text=True, **options)

    def execute(self, *words, status=0, stdin="", **options):
        """Runs any command, and checks its exit status."""
        with self.start(*words, stdin=subprocess.PIPE, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout=TIMEOUT_SECONDS)
            finally:
                process.kill()
        assert process.returncode == status, f"{out}\n{err}"
        return subprocess.CompletedProcess(words, status, out, err)

    def __call__(self, *words, **options):
        return self.execute(self.command, *words, **options)

    def run(self, *program, flags=(), **options):
        return self("run", "--force", "-o", self.trace, *flags, "--", *program, **options)

    def launch(self, *program, flags=(), **options):
        """Starts `run`, and leaves it running."""
        words = ("run", "--force", "-o", self.trace, *flags, "--", *program)
        return self.start(self.command, *words, stdin=subprocess.PIPE, **options)

    def blame(self):
        return json.loads(self("blame", self.trace, "--format", "json").stdout)

    def verdict(self):
        """Whether `blame` is certain, and the first argument of each suspect."""
        blame = self.blame()
        return blame["certain"], tags(blame["suspects"])

    def log(self, *flags):
        lines = self("log", self.trace, "--format", "jsonl", *flags).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def report(self):
        return json.loads(self("report", self.trace, "--format", "json").stdout)

    def view(self, by):
        report = self("report", self.trace, "--by", by, "--format", "json").stdout
        return json.loads(report)[f"{by}s"]

    def dumps(self, *flags, **options):
        return json.loads(self("dump", self.trace, "--format", "json", *flags, **options).stdout)

    def array(self, label, *flags):
        self("dump", self.trace, "--label", label, "--npy", "out.npy", *flags)
        return np.load(self.folder / "out.npy")

    def launches(self, *program, **options):
        self.run(*program, **options)
        return self.log()


@pytest.fixture
def kerntap(tmp_path):
    return Kerntap(tmp_path)


@pytest.fixture(scope="session")
def has_gpu():
    try:
        return b"GPU" in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout
    except FileNotFoundError:
        return False


@pytest.fixture
def gpu(has_gpu):
    if not has_gpu:
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(params=["pocl", "nvidia"])
def platform(request, kerntap):
    """NVIDIA's driver is used through the CUDA toolkit's loader, which ignores layers."""
    if request.param == "nvidia":
        request.getfixturevalue("gpu")
        kerntap.environment["TEST_OPENCL_PLATFORM"] = "NVIDIA"
        paths = [str(TOOLKIT_LIBRARIES), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        kerntap.environment["LD_LIBRARY_PATH"] = ":".join(paths)
    return request.param
