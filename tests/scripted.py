"""Traces with exact times, which programs/scripted.cpp records. They test logic, and no driver."""

import re
import struct
from pathlib import Path

VOCABULARY = (Path(__file__).parent.parent / "src/format/vocabulary.h").read_text()
KEYS = {
    name.lower(): int(key) for name, key in re.findall(r"KERNTAP_FACT_(\w+) =\s+(\d+)", VOCABULARY)
}

H100 = {
    "units": 132,
    "capability_major": 9,
    "capability_minor": 0,
    "warp_size": 32,
    "unit_threads": 2048,
    "unit_blocks": 32,
    "unit_registers": 65536,
    "unit_shared_bytes": 233472,
    "reserved_shared_bytes": 1024,
    "clock_khz": 1980000,
    "memory_clock_khz": 2619000,
    "memory_bus_bits": 5120,
    "double_slowdown": 2,
}


def words(facts):
    return " ".join(f"{KEYS[name]}={value}" for name, value in facts.items())


def kernel(name, ns, gap=0, grid=10_000, block=256, shared=0, **facts):
    usual = {"grid_x": grid, "block_x": block, "registers": 32, "static_shared_bytes": shared}
    return f"kernel {name} {gap} {round(ns)} {words(usual | facts)}"


def attribute(name, value, unit=""):
    """A word to add to a launch's line. The value's type gives the kerntap_attribute_type."""
    if isinstance(value, str):
        return f" {name}:4:{unit}={value}"
    if isinstance(value, float):
        return f" {name}:2:{unit}={int.from_bytes(struct.pack('>d', value))}"
    kind = 3 if isinstance(value, bool) else int(value < 0)
    return f" {name}:{kind}:{unit}={value % 2**64}"


def upload(size, ns, gap=0, **facts):
    return f"copy cuMemcpyHtoD {gap} {round(ns)} {words({'bytes': size, 'direction': 1} | facts)}"


def work(name, kernels, m=0, n=0, k=0, flops=0, size=0):
    return "\n".join([f"begin {name} {m} {n} {k} {flops} {size}", *kernels, "end"])


def in_range(name, lines):
    return "\n".join([f"push {name}", *lines, "pop"])


def called_from(op, frames, lines):
    """Each frame is `FILE:LINE:FUNCTION`, and the innermost comes first."""
    return "\n".join([f"from {op} {' '.join(frames)}", *lines, "from -"])


def scripted_command(kerntap, runs, device=H100, name="H100"):
    """Each run is a list of lines. The command plays the next one each time that it is started."""
    scripts = [kerntap.folder / f"script{number}" for number in range(len(runs))]
    for script, lines in zip(scripts, runs, strict=True):
        script.write_text("\n".join([f"device {name} {words(device)}", *lines]))
    return [kerntap.program("scripted"), *scripts]


def record(kerntap, *runs, trace="trace", device=H100, name="H100"):
    flags = ("--force", "-o", trace, "--repeat", len(runs))
    return kerntap("run", *flags, "--", *scripted_command(kerntap, runs, device, name))
