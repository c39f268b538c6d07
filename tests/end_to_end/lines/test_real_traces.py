"""Lines and operators in traces from a real GPU. tests/traces/README.md has the known answers."""

import pytest
from conftest import unpack_traces
from launches import column
from pythons import site_line


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    return unpack_traces("h200-lines.tar.xz", tmp_path_factory.mktemp("lines"))


def step_by(kerntap, trace, view):
    return kerntap.json("report", trace, "--range", "step", "--by", view)


def test_each_kernel_of_a_training_step_has_a_line_and_an_operator(kerntap, traces):
    report = step_by(kerntap, traces / "llama", "line")
    assert column(report["lines"], "line", "calls") == [(28, 329), (26, 188), (29, 16)]
    assert report["line_coverage"] == report["op_coverage"] == 1
    calls = dict(column(step_by(kerntap, traces / "llama", "op")["ops"], "op", "calls"))
    assert calls["aten::linear"] == 4 * 7 + 1 and sum(calls.values()) == 533


def test_backward_pass_is_inside_the_range_of_the_thread_that_called_it(kerntap, traces):
    report = kerntap.json("report", traces / "llama", "--range", "step/backward", "--by", "line")
    assert column(report["lines"], "line", "calls") == [(28, 329)]


def test_shapes_charge_the_models_lines_with_their_backward_pass(kerntap, traces):
    lines = step_by(kerntap, traces / "llama-shapes", "line")["lines"]
    assert column(lines, "line", "calls") == [(26, 516), (29, 16), (28, 1)]
    inner = step_by(kerntap, traces / "llama-shapes", "inner-line")["inner_lines"]
    assert {"LlamaMLP.forward", "LlamaRMSNorm.forward"} <= set(column(inner, "function"))


def test_flops_are_those_of_pytorchs_counter(kerntap, traces):
    rows = kerntap.json("report", traces / "costs", "--by", "range")["ranges"]
    flops = dict(column(rows, "range", "flops"))
    assert flops["resnet"] == 388_785_242_112
    assert [flops[name] for name in ("flash", "efficient", "cudnn")] == 3 * [5_100_273_664]


def test_graphs_and_compiled_kernels_lead_back_to_the_users_lines(kerntap, traces):
    kerntap.trace = traces / "indirect"
    assert set(map(site_line, kerntap.log("--range", "replay", "--kind", "kernel"))) == {14, 15}
    assert set(map(site_line, kerntap.log("--range", "compiled", "--name", "triton_*"))) == {33, 34}


def test_blame_prints_the_line_of_the_embedding(kerntap, traces):
    printed = kerntap("blame", traces / "embedding").stdout
    assert "aten::embedding" in printed and "torch_embedding.py:13" in printed


def test_ranges_of_emit_nvtx_are_grouped(kerntap, traces):
    rows = kerntap.json("report", traces / "emit-nvtx", "--by", "range")["ranges"]
    assert dict(column(rows, "range", "calls"))["aten::linear"] == 160 and len(rows) < 60
