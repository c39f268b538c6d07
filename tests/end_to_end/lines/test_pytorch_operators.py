"""PyTorch's launches name their operators. On the CPU, the launches are its calls of BLAS."""

import sys
from collections import Counter

import pytest
from launches import column
from pythons import PROGRAMS, WITH_TORCH, line_with, python, site_line

MODEL = PROGRAMS / "torch_model.py"


@pytest.fixture(params=["cpu", "cuda"])
def model(request, kerntap):
    if request.param == "cpu":
        return python(WITH_TORCH), MODEL, "cpu"
    request.getfixturevalue("gpu")
    pytest.importorskip("torch")
    return sys.executable, MODEL, "cuda"


def products(kerntap):
    return [launch for launch in kerntap.kernels() if launch["flops"] and launch["k"]]


def places(launches):
    return Counter((one["op"], one["inner_op"], site_line(one)) for one in launches)


def at(text):
    return line_with(MODEL, f"# {text}")


FORWARD = {
    ("aten::linear", "aten::mm", at("linear")): 2,
    ("aten::mm", "aten::mm", at("product")): 2,
    ("aten::matmul", "aten::mm", at("custom forward")): 2,
    ("ProjectBackward", "aten::mm", at("custom backward")): 2,
    ("aten::matmul", "aten::mm", at("hook")): 2,
}


@pytest.mark.parametrize("flags", [[], ["--stacks"]])
def test_operators_and_nodes_are_named_by_default(kerntap, model, flags):
    printed = kerntap.run(*model, flags=flags).stdout
    assert printed == kerntap.execute(*model).stdout and "failed on purpose" in printed
    launches = products(kerntap)
    assert places(launches) == FORWARD | {("MmBackward0", "aten::mm", at("backward call")): 8}
    assert {launch.get("tensors") for launch in launches} == {None}


def test_shapes_give_tensors_and_tie_nodes_to_their_forward_lines(kerntap, model):
    assert kerntap.run(*model, flags=["--shapes"]).stdout == kerntap.execute(*model).stdout
    launches = products(kerntap)
    assert places(launches) == FORWARD | {
        ("MmBackward0", "aten::mm", at("linear")): 4,
        ("MmBackward0", "aten::mm", at("product")): 4,
    }
    assert column(launches[:1], "tensors", "inner_tensors") == [
        (
            "aten::linear(float32[40, 48], float32[56, 48])",
            "aten::mm(float32[40, 48], float32[48, 56] strides [1, 48])",
        )
    ]
    for launch in launches:
        own = [frame["line"] for frame in launch["stack"] if frame["file"] == str(MODEL)]
        if launch["op"] == "ProjectBackward":
            assert own[:2] == [at("custom backward"), at("custom call")]
        assert (own[-1] == at("backward call")) == (
            "Backward" in launch["op"] or own[0] == at("hook")
        )
    assert kerntap.report()["gaps"] == []


def test_shapes_leave_an_unknown_version_alone(kerntap):
    library = kerntap.program("future_pytorch") / "libtorch_cpu.so"
    symbol = "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE"
    script = f"import ctypes; print(ctypes.CDLL('{library}').{symbol}(0, 0))"
    assert kerntap.run(sys.executable, "-c", script, flags=["--shapes"]).stdout == "42\n"
    (gap,) = kerntap.report()["gaps"]
    assert gap["reason"] == "no_shapes" and "PyTorch 3.1" in gap["message"]


def test_pytorchs_own_profiler_sees_the_same_beside_shapes(kerntap):
    script = (
        "import torch\n"
        "x = torch.rand(40, 40, requires_grad=True)\n"
        "with torch.profiler.profile(record_shapes=True) as profile:\n"
        "    (x.t() @ x).sum().backward()\n"
        "print([(event.name, event.input_shapes) for event in profile.events()])\n"
    )
    program = python(WITH_TORCH), "-c", script
    assert kerntap.run(*program, flags=["--shapes"]).stdout == kerntap.execute(*program).stdout
    assert column(products(kerntap), "op") == ["aten::matmul", "MmBackward0", "MmBackward0"]
    assert all(launch["tensors"] for launch in products(kerntap))


@pytest.mark.parametrize("flags", [[], ["--shapes"]])
def test_operators_that_python_calls_by_name(kerntap, flags):
    script = (
        "import torch\n"
        "x = torch.rand(40, 40)\n"
        "@torch.library.custom_op('mine::square', mutates_args=())\n"
        "def square(x: torch.Tensor) -> torch.Tensor: return x @ x\n"
        "torch.ops.aten.mm(x, x)\n"
        "torch.ops.aten.linear.default(x, x)\n"
        "square(x)\n"
        "try: torch.ops.aten.mm.default(x, x[1:])\n"
        "except RuntimeError: x @ x\n"
    )
    kerntap.run(python(WITH_TORCH), "-c", script, flags=flags)
    assert column(products(kerntap), "op", "inner_op") == [
        (name, "aten::mm") for name in ("aten::mm", "aten::linear", "mine::square", "aten::matmul")
    ]


@pytest.mark.parametrize("flags", [[], ["--shapes"]])
def test_forward_pass_that_a_checkpoint_repeats_keeps_its_operators(kerntap, flags):
    script = (
        "import torch, torch.utils.checkpoint as saving\n"
        "x = torch.rand(40, 40, requires_grad=True)\n"
        "def layer(x): return (x @ x).tanh()\n"
        "saving.checkpoint(layer, x, use_reentrant=False).sum().backward()\n"
    )
    kerntap.run(python(WITH_TORCH), "-c", script, flags=flags)
    assert places(products(kerntap)) == {
        ("aten::matmul", "aten::mm", 3): 2,
        ("MmBackward0", "aten::mm", 3 if flags else 4): 2,
    }
