"""What the commands make of traces that the CUDA tap recorded on a real GPU."""

import tarfile

import pytest
from launches import column


@pytest.fixture
def stored(kerntap):
    """Makes one of the traces in h200.tar.xz the current trace."""
    with tarfile.open(kerntap.source / "tests/traces/h200.tar.xz") as archive:
        archive.extractall(kerntap.folder)

    def choose(name):
        kerntap.trace = kerntap.folder / name
        return kerntap

    return choose


def test_launches_after_nccls_setup_are_outside_its_range(stored):
    assert column(stored("nccl-ranges").kernels(), "range") == [None, *(3 * ["step"]), None]


def test_overlap_of_dependent_launches_counts_for_the_earlier_kernel(stored):
    shares = dict(column(stored("dependent-launch").report()["kernels"], "name", "share"))
    assert shares == pytest.approx({"producer": 0.8, "consumer": 0.2}, abs=0.01)


def test_each_specialization_of_a_triton_kernel_has_its_own_row(stored):
    rows = [row for row in stored("triton-variants").report()["kernels"] if row["build"]]
    assert sorted(column(rows, "symbol", "calls")) == [("scale", 2), ("scale", 3), ("scale", 4)]


def test_launch_from_the_device_is_a_gap(stored):
    assert column(stored("device-launch").report()["gaps"], "reason") == ["device_launches"]


def test_parent_with_a_recorded_end_is_a_suspect_of_its_childs_fault(stored):
    blame = stored("child-fault").blame()
    assert (column(blame["suspects"], "name"), blame["certain"]) == (["parent"], False)


def test_streams_that_fill_the_device_together_get_no_finding(stored):
    assert stored("four-streams").report()["findings"] == []


def test_cudnns_preparations_are_no_part_of_the_wall_time_while_launching(stored):
    warm = stored("vit").json("diff", "vit", "vit")["overall"]["warm_wall_time"]
    assert warm["after_ns"] == pytest.approx(361e6 * 20 / 19, rel=0.1)


def test_flops_behind_a_crash_are_not_said_to_have_run(stored):
    kerntap = stored("crashed-products")
    assert "85.9 Gflop issued" in kerntap("report", "crashed-products").stdout
    assert "issued" not in kerntap("report", "four-streams").stdout
