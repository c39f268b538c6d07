"""Following the advice about kernels saves what it puts at stake. It needs the GPU to itself."""

import pytest

pytestmark = [pytest.mark.usefixtures("gpu"), pytest.mark.alone]

#: The finding for each of the script's problems, and some words of its remedy.
PROBLEMS = {
    "products": ("fp32_products", "set_float32_matmul_precision"),
    "convolutions": ("fp32_products", "cudnn.allow_tf32"),
    "vocabulary": ("misaligned_products", "Pad 50257 to 50264"),
    "transposition": ("strided_copies", ".contiguous()"),
}


def kernel_time(report):
    return sum(row["self_ns"] for row in report["kernels"])


def about_kernels(report):
    return [finding for finding in report["findings"] if finding["kernel"]]


def test_each_remedy_saves_what_was_at_stake(kerntap):
    kerntap.run(*kerntap.framework_script("torch_advice.py"))
    for name, (kind, words) in PROBLEMS.items():
        flawed, mended = (
            kerntap.json("report", "--range", f"{name} {state}") for state in ("flawed", "mended")
        )
        (finding,) = about_kernels(flawed)
        assert finding["kind"] == kind and words in finding["remedy"], name
        assert finding["site"]["file"].endswith("torch_advice.py"), name
        saved_ns = kernel_time(flawed) - kernel_time(mended)
        assert saved_ns == pytest.approx(finding["stake_ns"], rel=0.3), name
        assert about_kernels(mended) == [], name
