"""One rank of the real NCCL. end_to_end has several ranks of a fake one."""

import pytest
from launches import column
from nccl_jobs import assert_calls_of_torch_script
from pythons import line_with

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.mark.parametrize("nonblocking", [0, 1])
def test_calls_of_pytorch_have_their_launches_and_lines(kerntap, nonblocking):
    python, script = kerntap.framework_script("torch_nccl.py")
    kerntap.run(python, script, env={"TORCH_NCCL_USE_COMM_NONBLOCKING": nonblocking})
    rows = {row["site"]["line"]: row for row in kerntap.report()["collectives"] if row["site"]}
    found = [
        rows[line_with(script, words)]
        for words in ("# In place", "# A copy", "# A kernel", "# One kernel", "# Captured")
    ]
    assert_calls_of_torch_script(found)
    assert len({row["communicator"] for row in rows.values()}) == 2
    assert not any(row["communicator"].startswith("local") for row in rows.values())


def test_messages_of_cupy_on_the_default_stream_and_in_a_graph(kerntap):
    launches = kerntap.launches(*kerntap.framework_script("cupy_nccl.py"))
    kernels = [launch for launch in launches if launch["name"].startswith("nccl")]
    assert column(kernels, "collective", "sequence", "collective_bytes", "graph") == [
        ("SendRecv", 1, 1 << 22, None),
        ("SendRecv", 2, 1 << 22, 1),
        ("SendRecv", 3, 1 << 22, 1),
    ]
    assert all(kernel["bus_bandwidth"] > 0 for kernel in kernels)
