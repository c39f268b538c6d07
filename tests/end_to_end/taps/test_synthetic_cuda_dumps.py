"""The dump probe behind the CUDA tap. The host plays the kernels; tests/gpu has real ones."""

import pytest
from launches import column, tags


@pytest.fixture
def program(kerntap):
    return kerntap.program("synthetic_cuda")


@pytest.mark.parametrize("flags", [[], ["--pinpoint"]])
def test_dumps_belong_to_their_launches_in_graphs_and_through_a_fault(kerntap, program, flags):
    assert kerntap.run(program, "dumps", flags=flags).stdout == ""
    launches = kerntap.log()
    assert tags(launches) == [1, 2, 3, 4, 5, 6, 7]
    for tag in (1, 4, 6, 7):
        assert kerntap.array("x", "--launch", launches[tag - 1]["id"]).ravel().tolist() == [tag]
    assert column(kerntap.dumps(), "launches") == [4] and kerntap.report()["gaps"] == []


def test_launches_that_are_not_recorded_neither_dump_nor_print(kerntap, program):
    assert kerntap.run(program, "dumps", flags=["--only", "mark"]).stdout == ""
    assert tags(kerntap.log()) == [2, 5]
    assert kerntap.dumps() == []


def test_kernels_print_when_the_driver_refuses_the_writes_and_the_gap_is_told_once(
    kerntap, program
):
    assert (
        kerntap.run(program, "dumps", "refused").stdout == kerntap.execute(program, "dumps").stdout
    )
    (message,) = column(kerntap.report()["gaps"], "message")
    assert "cuStreamWriteValue64 gave CUDA_ERROR_INVALID_VALUE" in message
