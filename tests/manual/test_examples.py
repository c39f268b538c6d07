"""Runs the manual's examples for the CPU and OpenCL, as they are written."""

import re
import shutil
import sys

import numpy as np
import pytest
from conftest import SOURCE
from launches import column
from pages import FRAMES, PAGES, PLACE, block, blocks, filled
from pythons import WITH_TORCH, python

GUIDES = [page for page in PAGES if page.parent.name == "guide"]

#: Blocks of commands, by their page and some words, with what must have run before them.
COMMANDS = {
    ("README.md", "kerntap doctor"): "for t in old new; do kerntap run -o $t -- ./solver; done",
    ("README.md", "kerntap replay"): "true",
    ("docs/blame.md", "$ kerntap blame"): "! kerntap run -- python examples/smooth.py crash",
    ("docs/blame.md", "run --pinpoint"): "true",
    ("docs/blas.md", "solve.py"): "true",
    ("docs/commands.md", "eval"): "true",
    ("docs/commands.md", "log --last 2"): "kerntap run -- build/examples/heat",
    ("docs/compute.md", "--live"): "true",
    ("docs/export.md", "--to perfetto"): "kerntap run -- ./solver",
    ("docs/fusion.md", "$ build/examples/fuse"): "true",
    ("docs/fusion.md", "--live"): "true",
    ("docs/host-calls.md", "--events kernel,calls"): "true",
    ("docs/html.md", "--format html"): "kerntap run -- ./solver",
    ("docs/light.md", "$ kerntap run --light"): "true",
    ("docs/lines.md", "report --by op"): "true",
    ("docs/lines.md", "--shapes"): "true",
    ("docs/lines.md", "--stacks"): "true",
    ("docs/jobs.md", "$ kerntap report"): "mpirun kerntap run -o job -- ./solver",
}

#: The blocks that nothing here runs, and why.
NOT_RUN = {
    ("README.md", "scripts/demo"): "it runs these tests",
    ("docs/arguments.md", "scale<<<"): "output; gpu/test_arguments.py has the launch",
    ("docs/capture.md", "--capture gemm@3"): "CUDA; guide/replay.md has the same commands",
    ("docs/capture.md", "--capture-step 7"): "end_to_end/run/test_capture_choices.py",
    ("docs/replay.md", "--code saxpy.cu"): "CUDA; guide/replay.md has the same commands",
    ("docs/replay.md", "compute-sanitizer"): "gpu/test_captures.py",
    ("docs/commands.md", "[OPTIONS]"): "a synopsis",
    ("docs/compute-memory.md", "pool: "): "output",
    ("docs/diff.md", "bf16 fp32"): "CUDA; guide/gate.md has the same commands",
    ("docs/commands.md", "--range forward"): "needs a trace with that range; end_to_end has one",
    ("docs/diff.md", "--steady --fail-over"): "needs two traces; end_to_end tests diff's filters",
    ("docs/memory.md", "$ kerntap blame"): "CUDA; end_to_end reads that program's trace",
    ("docs/dump-command.md", "tensor_gemm"): "gpu/test_dumps.py",
    ("docs/dumps.md", "CuTe"): "CUDA",
    ("docs/dumps.md", "<__half>"): "CUDA",
    ("docs/guide/wrong-value.md", "kerntap_dump_fragment"): "a line of examples/smooth.py",
    ("docs/install.md", "find_package"): "packages/",
    ("docs/install.md", "FetchContent"): "packages/",
    ("docs/jobs.md", "srun"): "a cluster; end_to_end/run/test_jobs.py has each launcher",
    ("docs/light.md", "--steps 20"): "needs a running job; end_to_end/run/test_time.py has one",
    ("docs/light.md", "nsys"): "gpu/test_light_mode.py",
    ("docs/models.md", "sweep.py"): "CUDA; guide/predict.md has the same commands",
    ("docs/models.md", "-o MODEL"): "a synopsis",
    ("docs/models.md", "MODEL KERNEL"): "a synopsis",
    ("docs/models.md", "--to pastix"): "a synopsis",
    ("docs/show.md", "kerntap show"): "CUDA",
}
FIRST_EXAMPLE = ("README.md", "$ kerntap run --shapes")
SAMPLE_TABLE = ("docs/models.md", "kernel,m,n,k,time")


@pytest.fixture
def user(kerntap):
    """In a folder with the files that the manual names, and with the command on the PATH."""
    pytest.importorskip("pyopencl")
    for name, target in {
        "examples": SOURCE / "examples",
        "build": kerntap.build,
        "solver": kerntap.program("solver"),
        "solve.py": SOURCE / "examples/solve.py",
        "train.py": SOURCE / "examples/solve.py",
        "python": "/usr/bin/python3",
    }.items():
        (kerntap.folder / name).symlink_to(target)
    np.save(kerntap.folder / "reference.npy", np.arange(4.0))
    kerntap.environment |= {
        "PATH": f"{kerntap.command.parent}:{kerntap.folder}:/usr/bin:/bin",
        "PYTHONPATH": str(kerntap.build / "lib/python3/dist-packages"),
        "OPENBLAS_NUM_THREADS": "1",
        "PYOPENCL_CTX": "portable",
        "KERNTAP_DEVICE": "cpu",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_orte_set_default_slots": "2",
        "OMPI_MCA_hwloc_base_binding_policy": "none",
    }
    return kerntap


def steady_words(text):
    """Those that do not depend on the machine: columns' titles, kernels' names and verdicts."""
    names = r"d(?:gemm|syrk|gesv)|smooth|saxpy|row_sums|fused_[a-z_]+_(?=[0-9a-f]{6}\b)"
    return set(re.findall(rf"\b(?:[A-Z]{{4,}}\b|{names}|slower|differs|Certain)", text)) - {"EPYC"}


def type_in(user, text):
    """Each command is followed by its output if it has a prompt."""
    steps = re.split(r"^\$ ", text, flags=re.MULTILINE)[1:] or text.splitlines()
    assert steps
    for step in steps:
        command, _, shown = step.replace("[TRACE]", "").partition("\n")
        status = int((re.findall(r"# exits with (\d+)", command) or [0])[0])
        done = user.execute("bash", "-c", command, status=status)
        printed = done.stdout + done.stderr
        assert steady_words(shown) <= steady_words(printed), command
        assert printed or not shown, command
        for made in re.findall(r" -o ([\w.]+)", command):
            assert (user.folder / made).exists(), command


def write(user, frame):
    """Without the parts that only nvcc takes, and with the includes left to the frame's top."""
    text = re.sub(r"<<<.*>>>|kerntap::dump_fragment.*|(?m:^ +#include.*)", "", filled(frame))
    (user.folder / frame).write_text(text)
    return frame


def build(user, *words):
    folder = next(user.build.glob("lib*/libkerntap_trace.so")).parent
    libraries = (f"-L{folder}", f"-Wl,-rpath,{folder}", "-lkerntap_trace")
    user.execute(*words, f"-I{SOURCE}/include", *libraries)
    return "./a.out"


@pytest.mark.parametrize("guide", GUIDES, ids=lambda page: page.stem)
def test_walk_through(user, guide):
    type_in(user, "".join(blocks(guide, "console")))


@pytest.mark.parametrize(("page", "words"), COMMANDS)
def test_commands(user, page, words):
    text, before = block(page, words), COMMANDS[page, words]
    if "mpirun" in text + before and shutil.which("mpirun") is None:
        pytest.skip("needs mpirun")
    user.execute("bash", "-c", before)
    type_in(user, text)


def test_first_example_with_pytorch_on_the_cpu(user):
    (user.folder / "train.py").unlink()
    shutil.copy(SOURCE / "examples/train.py", user.folder)
    user.environment["PATH"] = f"{python(WITH_TORCH).parent}:{user.environment['PATH']}"
    user.environment["COLUMNS"] = "200"
    type_in(user, block(*FIRST_EXAMPLE))
    assert "Block.forward" in column(user.json("report", "--by", "line")["lines"], "function")


def test_cpp_and_opencl(user):
    rows = [
        f"{name},{size},{precision},{size * ns}"
        for name, precision, ns in (("dgemm", "f64", 5), ("cublasGemmEx", "bf16", 7))
        for size in range(1, 9)
    ]
    (user.folder / "samples.csv").write_text("\n".join(["kernel,m,precision,ns", *rows]))
    user("model", "fit", "samples.csv", "-o", "costs.json")
    words = (
        "c++",
        "-std=c++20",
        write(user, "programs.cpp"),
        "-lkerntap_compute",
        "-lkerntap_model",
    )
    printed = user.run(build(user, *words)).stdout
    results = {"runtime 5 1", "194.968", "arrays 194.968 0.761594", "softmax 0.25", "compute 5 1"}
    assert results | {"callable 7", "flops 8192", "models 10 14"} <= set(printed.splitlines())
    assert column(user.log("--name", "tile"), "stated_flops", "flops") == [(1, None)]
    assert "1.0 KiB in use of 2.0 GiB" in printed
    marked = column(user.log("--name", "gemm", "--name", "stencil"), "range", "work", "flops")
    assert marked == [(None, None, 4096), ("factorize", None, 4096), ("factorize", "stencil", 1792)]
    assert set(column(user.dumps(), "label")) == {"acc", "tile", "chosen", "reference", "b"}
    assert user.array("b").squeeze().tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("compiler", "frame"),
    [(["cc"], "marks.c"), (["gfortran", SOURCE / "include/kerntap/kerntap.f90"], "marks.f90")],
)
def test_marks_in_c_and_fortran(user, compiler, frame):
    if shutil.which(compiler[0]) is None:
        pytest.skip(f"needs {compiler[0]}")
    launches = user.launches(build(user, *compiler, write(user, frame)))
    assert column(launches, "name", "m", "n", "k", "flops") == [("gemm", 2, 3, 4, 48)]


def test_python(user):
    pytest.importorskip("pandas")
    launches = user.launches(sys.executable, write(user, "marks.py"))
    assert column(launches, "m", "range")[-2:] == [(2, "step/forward"), (3, "step")]
    user("run", "-o", "kerntap-python-1", "--", "./solver")
    assert user.execute(sys.executable, write(user, "load.py")).stdout == "4 gemm\n"


def test_notebook(user):
    user.execute(sys.executable, write(user, "notebook.py"))
    assert column(user.json("report")["kernels"], "name", "calls") == [("smooth", 20)]


def test_sample_table(user):
    (user.folder / "samples.csv").write_text(block(*SAMPLE_TABLE))
    fits = user.json("model", "fit", "samples.csv", "-o", "costs.json", status=2)
    assert column(fits["unfitted"], "kernel", "m", "k") == [
        ("dgemm", [512, 512], [64, 64]),
        ("dpotrf", [512, 512], None),
    ]


def test_no_example_is_forgotten():
    placed = [found[1:] for file in FRAMES.iterdir() for found in PLACE.findall(file.read_text())]
    known = {block(*key) for key in [*COMMANDS, *NOT_RUN, FIRST_EXAMPLE, SAMPLE_TABLE, *placed]}
    known.update(*(blocks(guide, "console") for guide in GUIDES))
    known.update(blocks("docs/export.md", "sql"))  # end_to_end/analyses/test_export.py runs them.
    assert [text for page in PAGES for text in blocks(page) if text not in known] == []
