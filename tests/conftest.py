"""Drives the real command. KERNTAP_BUILD names the build folder, if it is not ./build."""

import csv
import importlib.util
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from launches import tags

# pytest finds its hooks by their names in this module.
from scheduling import (  # noqa: F401
    pytest_collection_modifyitems,
    pytest_make_collect_report,
    pytest_runtest_makereport,
    pytest_runtest_protocol,
)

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
        self.environment["KERNTAP_CACHE_DIR"] = str(folder / "kernels")

    def program(self, name):
        path = (BUILD / "tests" / name).resolve()
        if not path.exists():
            pytest.skip(f"{name} was not built: its toolkit is missing")
        return path

    def framework_script(self, name):
        """The command for a script in gpu/scripts, whose name begins with its framework's."""
        framework = name.partition("_")[0]
        if importlib.util.find_spec(framework) is None:
            pytest.skip(f"needs {framework}")
        return sys.executable, SOURCE / "tests/gpu/scripts" / name

    def start(self, *words, env=None, **options):
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "cwd": self.folder,
        } | options
        environment = self.environment | {k: str(v) for k, v in (env or {}).items()}
        command = [word if isinstance(word, bytes) else str(word) for word in words]
        return subprocess.Popen(command, env=environment, text=True, **options)

    def execute(self, *words, status=0, stdin="", timeout=TIMEOUT_SECONDS, **options):
        """Runs any command, and checks its exit status."""
        with self.start(*words, stdin=subprocess.PIPE, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout=timeout)
            finally:
                process.kill()
        assert process.returncode == status, f"{out}\n{err}"
        return subprocess.CompletedProcess(words, status, out, err)

    def __call__(self, *words, **options):
        return self.execute(self.command, *words, **options)

    def json(self, *words, **options):
        return json.loads(self(*words, "--format", "json", **options).stdout)

    def csv(self, *words):
        return list(csv.DictReader(io.StringIO(self(*words, "--format", "csv").stdout)))

    def run(self, *program, flags=(), **options):
        return self("run", "--force", "-o", self.trace, *flags, "--", *program, **options)

    def launch(self, *program, flags=(), **options):
        """Starts `run`, and leaves it running."""
        words = ("run", "--force", "-o", self.trace, *flags, "--", *program)
        return self.start(self.command, *words, stdin=subprocess.PIPE, **options)

    def kill_whole_job(self, *program, flags):
        """Kills `run` and its program once it prints. Returns the markers' link and its target."""
        with self.launch(*program, flags=flags, process_group=0) as run:
            run.stdout.readline()
            (link,) = self.trace.glob("*.progress")
            shared = link.readlink()
            os.killpg(run.pid, signal.SIGKILL)
            run.communicate()
        self("log", self.trace, "--follow")
        return link, shared

    def below_tap(self, layer):
        """The start of a command that puts an OpenCL layer between the tap and the driver."""
        return "sh", "-c", 'OPENCL_LAYERS="$0:$OPENCL_LAYERS" exec "$@"', self.program(layer)

    def blame(self):
        return self.json("blame", self.trace)

    def verdict(self):
        """Whether `blame` is certain, and the first argument of each suspect."""
        blame = self.blame()
        return blame["certain"], tags(blame["suspects"])

    def log(self, *flags):
        lines = self("log", self.trace, "--format", "jsonl", *flags).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def kernels(self):
        return self.log("--kind", "kernel")

    def report(self):
        return self.json("report", self.trace)

    def view(self, by):
        return self.json("report", self.trace, "--by", by)[f"{by}s"]

    def dumps(self, *flags, **options):
        return self.json("dump", self.trace, *flags, **options)

    def array(self, label, *flags):
        self("dump", self.trace, "--label", label, "--npy", "out.npy", *flags)
        return np.load(self.folder / "out.npy")

    def launches(self, *program, **options):
        self.run(*program, **options)
        return self.log()


@pytest.fixture
def kerntap(tmp_path):
    return Kerntap(tmp_path)


@pytest.fixture
def cuda(kerntap):
    """The test program that launches kernels on a fake CUDA driver."""
    return kerntap.program("synthetic_cuda")


def unpack_traces(name, folder):
    """Unpacks one of the archives that tests/traces/README.md describes, and returns the folder."""
    with tarfile.open(SOURCE / "tests/traces" / name) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="session")
def h100(tmp_path_factory):
    """A folder with the traces of real programs from an H100."""
    return unpack_traces("h100.tar.xz", tmp_path_factory.mktemp("h100"))


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if path is None:
        pytest.skip("needs Chromium")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(kerntap, browser):
    """Each page must live its whole life with no error, and ask for nothing."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, offline=True)
    context.set_default_timeout(30_000)
    pytest.importorskip("playwright.sync_api").expect.set_options(timeout=30_000)
    file, complaints = kerntap.folder / "report.html", []
    context.on("console", lambda message: complaints.append(message.text))
    context.on("weberror", lambda error: complaints.append(error.error.stack))
    context.on("request", lambda sent: sent.url == file.as_uri() or complaints.append(sent.url))

    def open_it(*flags, trace="trace"):
        kerntap("report", trace, "--format", "html", "-o", file, *flags)
        page = context.new_page()
        page.goto(file.as_uri())
        assert complaints == []
        return page

    yield open_it
    context.close()
    assert complaints == []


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


@pytest.fixture
def mount_namespace():
    """The words that run a command in a mount namespace of its own."""
    words = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*words, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs a mount namespace")
    return words


def device_fixture(*names):
    """Each of these devices of the runtime, by the name that test::find_device takes."""

    @pytest.fixture(params=names)
    def choose(request):
        if request.param in ("cuda", "nvidia"):
            request.getfixturevalue("gpu")
        return request.param

    return choose


device = device_fixture("cpu", "pocl", "cuda", "nvidia")
compiler = device_fixture("pocl", "cuda", "nvidia")
gpu_device = device_fixture("cuda", "nvidia")


@pytest.fixture(params=["pocl", "nvidia"])
def platform(request, kerntap):
    """NVIDIA's driver is used through the CUDA toolkit's loader, which ignores layers."""
    if request.param == "nvidia":
        request.getfixturevalue("gpu")
        kerntap.environment["TEST_OPENCL_PLATFORM"] = "NVIDIA"
        paths = [str(TOOLKIT_LIBRARIES), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        kerntap.environment["LD_LIBRARY_PATH"] = ":".join(paths)
    return request.param
