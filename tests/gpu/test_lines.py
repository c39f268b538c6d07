"""Lines, operators and shapes on a real GPU. PyTorch's own profiler and counter are the oracles."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from launches import column
from pythons import line_with, site_line

pytestmark = pytest.mark.usefixtures("gpu")

MODES = pytest.mark.parametrize("flags", [[], ["--stacks"], ["--shapes"]])


def inside(launches, name):
    return [launch for launch in launches if (launch["range"] or "").split("/")[0] == name]


def share(launches, has):
    total = sum(column(launches, "duration_ns"))
    return sum(launch["duration_ns"] for launch in launches if has(launch)) / total


@MODES
def test_llama_step_has_lines_and_the_profilers_operators(kerntap, flags):
    _, script = program = kerntap.framework_script("torch_llama.py")
    with ThreadPoolExecutor() as pool:
        profiled = pool.submit(kerntap.execute, *program, "profile")
        kerntap.run(*program, flags=flags)
    step = inside(kerntap.kernels(), "step")
    has_line = share(step, lambda one: one["site"] and one["site"]["file"] == str(script))
    has_operator = share(step, lambda one: one["op"])
    print(
        f"{flags}: {len(step)} kernels, {has_line:.2%} with a line, {has_operator:.2%} with an op"
    )
    assert has_line >= 0.99 and has_operator >= 0.99
    counts = Counter(f"{op} {inner}" for op, inner in column(step, "op", "inner_op"))
    assert counts == json.loads(profiled.result().stdout)

    backward = [launch for launch in step if launch["tid"] != step[0]["tid"]]
    assert len(backward) > len(step) / 2 and set(column(backward, "range")) == {"step/backward"}
    lines = Counter(map(site_line, backward))
    expected = line_with(script, "# forward" if "--shapes" in flags else "# backward")
    assert lines[expected] >= 0.99 * len(backward)


def test_shapes_give_the_flops_of_pytorchs_counter_and_the_least_bytes(kerntap):
    pytest.importorskip("torchvision")
    program = kerntap.framework_script("torch_costs.py")
    counted = json.loads(kerntap.run(*program, flags=["--shapes"]).stdout)
    kernels = kerntap.kernels()
    found = {name: sum(one["flops"] or 0 for one in inside(kernels, name)) for name in counted}
    rated = share(inside(kernels, "resnet"), lambda one: one["stated_flops"] or one["stated_bytes"])
    print({name: found[name] / counted[name] for name in counted}, f"{rated:.1%} has a rate")
    assert found == pytest.approx(counted, rel=0.02) and rated > 0.9
    megabytes = [4.002, 4, 4.002, 4, 3, 6, 4, 4, 8]
    assert column(inside(kernels, "bytes"), "bytes") == [round(1e6 * size) for size in megabytes]


@MODES
def test_graphs_compiled_code_and_threads_lead_back_to_their_lines(kerntap, flags):
    _, script = program = kerntap.framework_script("torch_indirect.py")
    cache = {
        "TORCHINDUCTOR_CACHE_DIR": kerntap.folder / "cache",
        "TORCHINDUCTOR_COMPILE_THREADS": 1,
    }
    kerntap.run(*program, flags=flags, env=cache)
    kernels = kerntap.kernels()

    def at(text):
        return line_with(script, f"# {text}")

    replayed = {(one["op"], site_line(one)) for one in inside(kernels, "replay")}
    assert replayed == {
        ("aten::linear", at("captured product")),
        ("aten::tanh", at("captured tanh")),
    }
    fused = [one for one in inside(kernels, "compiled") if one["name"].startswith("triton_")]
    backward_line = at("compiled call" if "--shapes" in flags else "compiled backward")
    assert {(one["op"], site_line(one)) for one in fused} == {
        (None, at("compiled call")),
        ("CompiledFunctionBackward", backward_line),
    }
    for name, node in (("sine", "SinBackward0"), ("tangent", "TanBackward0")):
        own = [launch for launch in kernels if launch["op"] == node]
        assert own and {(one["range"], site_line(one)) for one in own} == {(name, at(name))}
    bystander = [launch for launch in kernels if launch["op"] == "aten::erf"]
    assert {(one["range"], site_line(one)) for one in bystander} == {(None, at("bystander"))}


def test_operators_need_no_preloaded_library(kerntap):
    kerntap.run(*kerntap.framework_script("torch_step.py"), flags=["--taps", "cuda"])
    assert all(launch["op"] and launch["site"] for launch in kerntap.kernels())


def test_jax_launches_name_their_xla_operations(kerntap):
    _, script = program = kerntap.framework_script("jax_descent.py")
    kerntap.run(*program)
    step = [one for one in kerntap.kernels() if "hlo_module=jit_step" in (one["range"] or "")]
    print(Counter(column(step, "op", "inner_op")))
    assert {site_line(one) for one in step} == {line_with(script, "weights = step(")}
    assert any(one["op"].endswith("/dot_general") for one in step)
    assert all(one["inner_op"] and "command_buffer" not in one["op"] for one in step)


@pytest.mark.parametrize("flags", [[], ["--pinpoint"]])
def test_blame_of_an_embeddings_fault_prints_its_line(kerntap, flags):
    _, script = program = kerntap.framework_script("torch_embedding.py")
    kerntap.run(*program, flags=flags, status=1)
    line = line_with(script, "# embedding")
    printed = kerntap("blame", kerntap.trace, status=0).stdout
    print(printed)
    assert f"torch_embedding.py:{line}" in printed
    suspects = [(one["op"], site_line(one)) for one in kerntap.blame()["suspects"]]
    assert (
        suspects == [("aten::embedding", line)] if flags else ("aten::embedding", line) in suspects
    )
