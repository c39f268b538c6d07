"""The names and types of the arguments of kernels that Python programs compile."""

import pytest
from launches import column
from pythons import line_with

pytestmark = pytest.mark.usefixtures("gpu")

SCRATCH = ["global_scratch", "profile_scratch"]


@pytest.fixture
def triton_program(kerntap):
    kerntap.environment["TRITON_HOME"] = str(kerntap.folder)
    kerntap.environment["TORCHINDUCTOR_CACHE_DIR"] = str(kerntap.folder / "inductor")
    return kerntap.framework_script("triton_parameters.py")


def test_triton_kernels_have_names_with_a_cold_and_a_warm_cache(kerntap, triton_program):
    for _ in range(2):
        kerntap.run(*triton_program)
        whole, strided, *_, compiled = column(kerntap.log("--name", "scale*"), "args")
        assert column(whole, "name") == ["x_ptr", "n", "factor", "negate", *SCRATCH]
        assert column(whole, "type", "value")[1:4] == [("i32", 1000), ("fp32", 0.5), ("i1", True)]
        assert column(strided[:1], "name", "type", "offset") == [
            ("x_ptr", "*fp32", whole[0]["offset"] + 32)
        ]
        assert column(strided, "name", "value")[1] == ("stride", 2)
        assert column(compiled, "name", "value")[1] == ("n", 999)
        for args in column(kerntap.log("--name", "first_tile"), "args"):
            assert column(args, "name", "type")[0] == ("source", "tensordesc")
            assert column(args, "name", "value")[3] == ("source.stride.0", 32)
        generated = column(kerntap.log("--name", "triton_*"), "args")
        assert generated
        for args in generated:
            assert column(args, "name", "value")[-3] == ("xnumel", 1000)
            assert args[0]["type"] == "*fp32" and args[0]["memory"] == "device"


@pytest.mark.alone
def test_fault_of_a_triton_kernel_is_blamed_with_its_named_arguments(kerntap, triton_program):
    done = kerntap.run(*triton_program, "overflow", flags=["--pinpoint"], status=1)
    print(done.stderr)
    printed = kerntap("blame", kerntap.trace).stdout
    assert "x_ptr=buf1(" in printed and "n=1000, stride=268435456, factor=0.5" in printed
    assert f"triton_parameters.py:{line_with(triton_program[1], '# The faulting')}" in printed
    assert column(kerntap.blame()["suspects"], "name") == ["scale"]


def test_numba_kernels_have_their_python_names_and_arrays(kerntap):
    kerntap.run(*kerntap.framework_script("numba_axpy.py"))
    axpy, *fills = kerntap.kernels()
    assert axpy["name"] == "__main__::axpy<float32[::1], float64[:, ::1], float32>"
    assert column(axpy["args"][:2], "shape", "strides", "buffer_bytes") == [
        ([100], [4], 400),
        ([100, 3], [24, 8], 2400),
    ]
    assert column(axpy["args"][2:], "type", "value") == [("float32", 0.5)]
    assert column(fills, "name") == 2 * ["__main__::filler::fill<float32[::1]>"]
    assert kerntap("log").stdout.count("fill<float32[::1]>@") == 2
