"""Occupancy against the driver's own answers, and the findings on a real GPU."""

import pytest

pytestmark = pytest.mark.usefixtures("gpu")

PROGRAMS = [
    "cuda_limits occupancy",
    "torch_step.py",
    "torch_products.py",
    "triton_add.py",
    "cupy_solve.py",
    "jax_descent.py",
]


def command(kerntap, line):
    name, *words = line.split()
    if name.endswith(".py"):
        return kerntap.framework_script(name)
    return kerntap.program(name), *words


def computed_occupancies(kerntap):
    answers = set()
    for kernel in kerntap.report()["kernels"]:
        for shape in kerntap.json("show", "trace", "--kernel", kernel["symbol"])["shapes"]:
            x, y, z = shape["block"]
            answers.add(
                (
                    shape["symbol"],
                    x * y * z,
                    shape["dynamic_shared_bytes"],
                    shape["blocks_per_multiprocessor"],
                )
            )
    return answers


@pytest.mark.parametrize("line", PROGRAMS)
def test_occupancy_is_the_drivers(kerntap, line):
    program = command(kerntap, line)
    oracle = {"CUDA_INJECTION64_PATH": kerntap.program("liboccupancy_oracle.so")}
    rows = [row.split() for row in kerntap.execute(*program, env=oracle).stderr.splitlines()]
    expected = {(row[1], *map(int, row[2:])) for row in rows if row[:1] == ["occupancy"]}
    kerntap.run(*program)
    computed = computed_occupancies(kerntap)
    # A library may try other kernels in another run.
    both = {row[:3] for row in expected} & {row[:3] for row in computed}
    print(f"{line}: {len(both)} of {len(expected)} compared")
    least = 0.95 if line.endswith(".py") else 1
    assert len(both) >= least * len({row[:3] for row in expected}) > 0
    assert {row for row in computed if row[:3] in both} == {
        row for row in expected if row[:3] in both
    }


@pytest.mark.parametrize(
    "kind",
    [
        "idle_device",
        "small_grid",
        "group_size",
        "low_occupancy",
        "local_memory",
        "slow_transfers",
        "small_transfers",
        "repeated_transfers",
        "slow_launches",
    ],
)
def test_finding(kerntap, kind):
    """Other programs on the GPU would disturb it."""
    kerntap.run(kerntap.program("cuda_limits"), kind, "bad")
    assert kind in [finding["kind"] for finding in kerntap.report()["findings"]]
    kerntap.run(kerntap.program("cuda_limits"), kind, "good")
    assert kerntap.report()["findings"] == []
