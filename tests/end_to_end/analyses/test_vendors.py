"""NVIDIA's rules hold only for NVIDIA's devices, whatever limits another vendor's driver states."""

import pytest
from scripted import H100, kernel, record, work

MS = 10**6
OTHERS = ["Radeon-RX-7900[ZLUDA]", "Iluvatar-BI-V150", "host"]


def findings(kerntap):
    return {finding["kind"]: finding for finding in kerntap.report()["findings"]}


@pytest.mark.parametrize("name", ["H100", *OTHERS])
def test_occupancy_and_peak_rates(kerntap, name):
    record(kerntap, [work("w", [kernel("k", MS)], flops=2 * 10**9, size=10**9)], name=name)
    result = kerntap.json("show", "--kernel", "w")
    sources = [result["roofline"][ceiling]["source"] for ceiling in ("compute", "memory")]
    assert sources.count("device_limits") == (2 if name == "H100" else 0)
    assert result["shapes"][0]["occupancy"] == (1 if name == "H100" else None)


def test_another_vendors_device_gets_no_advice_on_occupancy_or_registers(kerntap):
    lines = 10 * [kernel("k", MS, registers=200, private_bytes=800)]
    record(kerntap, lines)
    assert set(findings(kerntap)) == {"low_occupancy", "local_memory"}
    assert "more registers" in findings(kerntap)["local_memory"]["remedy"]
    record(kerntap, lines, name=OTHERS[0])
    assert set(findings(kerntap)) == {"local_memory"}
    assert "registers" not in findings(kerntap)["local_memory"]["remedy"]


def test_another_vendors_device_has_its_own_warp_size_and_no_nvidia_libraries(kerntap):
    lines = 10 * [kernel("cutlass_like", MS, block=32)]
    record(kerntap, lines, name=OTHERS[1], device=H100 | {"warp_size": 64})
    assert "warp size of 64" in findings(kerntap)["group_size"]["evidence"]
