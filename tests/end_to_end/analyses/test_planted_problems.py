"""The problems that were planted in a GPT on a real GPU. traces/README.md has the known answers."""

import pytest
from conftest import unpack_traces

MS = 10**6


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    return unpack_traces("h100-steps.tar.xz", tmp_path_factory.mktemp("gpt"))


def by_kind(report, value_of):
    return {finding["kind"]: value_of(finding) for finding in report["findings"]}


def lines_of(report):
    return by_kind(report, lambda finding: finding["site"]["line"])


def stakes_ms(report):
    return by_kind(report, lambda finding: finding["step_stake_ns"] / MS)


def test_each_stake_is_what_its_fix_saved(kerntap, gpt):
    report = kerntap.json("report", gpt / "all")
    assert lines_of(report) == {
        "waiting_for_input": 38,
        "hidden_synchronization": 69,
        "fp32_products": 53,
        "strided_copies": 83,
    }
    saved_ms = dict(zip(lines_of(report), (107.7, 30.4, 19.3, 7.35), strict=True))
    assert stakes_ms(report) == pytest.approx(saved_ms, rel=0.3)


def test_a_slow_worker_comes_before_the_problems_that_it_hides(kerntap, gpt):
    report = kerntap.json("report", gpt / "workers")
    assert next(iter(lines_of(report).items())) == ("waiting_for_input", 80)
    assert by_kind(report, lambda finding: finding["awaits_input"]) == {
        "waiting_for_input": False,
        "hidden_synchronization": True,
        "fp32_products": True,
        "strided_copies": True,
    }


def test_a_wait_after_every_layer_is_found_although_it_costs_under_a_twentieth(kerntap, gpt):
    report = kerntap.json("report", gpt / "item")
    assert lines_of(report) == {"hidden_synchronization": 69}
    assert stakes_ms(report) == pytest.approx({"hidden_synchronization": 1.71}, rel=0.3)


def test_healthy_compiled_training_has_its_step_and_no_finding(kerntap, gpt):
    report = kerntap.json("report", gpt / "compiled")
    assert report["steps"]["mean_ns"] == pytest.approx(38.6 * MS, rel=0.05)
    assert report["findings"] == []
