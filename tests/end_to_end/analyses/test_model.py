"""`model fit`, `model predict` and `export --to pastix`."""

import json
import sys

import numpy as np
import pytest
from scripted import in_range, kernel, record, upload, work


def gemm_seconds(m, n, k):
    return 2e-6 + 1e-9 * m * n + 4e-10 * m * k + 2e-11 * m * n * k


def log_uniform(count, seed=0):
    logs = np.random.default_rng(seed).uniform(np.log(32), np.log(2048), (count, 3))
    return np.exp(logs).round().astype(int).tolist()


def table(kerntap, rows, header="kernel,m,n,k,time", name="samples.csv"):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    (kerntap.folder / name).write_text("\n".join(lines) + "\n")
    return name


def fit(kerntap, *inputs):
    return kerntap.json("model", "fit", *inputs, "-o", "m.json")


def predict(kerntap, *words):
    return kerntap.json("model", "predict", "m.json", *words)


def worst_error(kerntap, name, truth, sizes):
    return max(abs(predict(kerntap, name, *size)["seconds"] / truth(*size) - 1) for size in sizes)


@pytest.mark.parametrize("seed", range(3))
def test_known_coefficients_through_noise_and_outliers(kerntap, seed):
    random = np.random.default_rng(seed)
    factors = random.lognormal(0, 0.03, 500)
    factors[::50] *= 400
    rows = [
        ("g", *s, gemm_seconds(*s) * f)
        for s, f in zip(log_uniform(500, seed), factors, strict=True)
    ]
    (model,) = fit(kerntap, table(kerntap, rows))["models"]
    assert (model["samples"], model["outliers"], model["pieces"]) == (500, 10, 1)
    assert model["m"] == [min(row[1] for row in rows), max(row[1] for row in rows)]
    assert 0.015 < model["median_error"] < 0.03
    assert worst_error(kerntap, "g", gemm_seconds, log_uniform(30, 99)) < 0.05
    answer = predict(kerntap, "g", 300, 300, 300)
    assert 0.92 < answer["low"] / answer["seconds"] < 0.97
    assert 1.03 < answer["high"] / answer["seconds"] < 1.09


def test_the_smallest_corner_may_be_far_quicker_than_any_sample(kerntap):
    sizes = [s for s in log_uniform(150) if np.prod(s) > 1e7]
    fit(kerntap, table(kerntap, [("g", *s, gemm_seconds(*s)) for s in sizes]))
    assert worst_error(kerntap, "g", gemm_seconds, [np.min(sizes, axis=0)]) < 0.05


def test_sizes_that_never_varied_by_themselves_are_not_ignored(kerntap):
    panels = [("dgemm", m, n, 64, 1e-11 * m * n * 64) for m, n, _ in log_uniform(30)]
    fit(kerntap, table(kerntap, panels))
    deep = predict(kerntap, "dgemm", 512, 512, 2048)
    assert deep["seconds"] == pytest.approx(1e-11 * 512 * 512 * 2048, rel=0.01)
    assert deep["low"] <= deep["seconds"] / 32 and not deep["covered"]
    warning = kerntap("export", "samples.csv", "--to", "pastix", "-o", "out").stderr
    assert "gemm f64 holds only for" in warning and "k = 64" in warning

    fit(kerntap, table(kerntap, [("g", n, n, n, 1e-11 * n**3) for n, *_ in log_uniform(30)]))
    flat, empty = (predict(kerntap, "g", 1024, 1024, k) for k in (64, 0))
    assert flat["high"] > 1.9 * flat["seconds"] and not flat["covered"]
    assert empty["seconds"] < flat["seconds"] / 100 and not empty["covered"]
    assert predict(kerntap, "g", 512, 0, 0) == predict(kerntap, "g", 512)


def test_only_cublas_products_are_exported_as_gemm(kerntap):
    rows = [(name, *s, 1) for name in ("cublasDtrsm_v2", "cublasDdot") for s in log_uniform(3)]
    kerntap("export", table(kerntap, rows), "--to", "pastix", "--samples", "-o", "out")
    lines = (kerntap.folder / "out").read_text().splitlines()
    assert [line.split(";")[0] for line in lines[3:]] == 3 * ["10"]


@pytest.mark.parametrize(
    "truth",
    [
        lambda m, n, k: gemm_seconds(m, n, k) * (1 if m * n < 100_000 else 2.5),
        lambda m, n, k: gemm_seconds(-(-m // 128) * 128, n, k),
    ],
    ids=["cache", "tiles"],
)
def test_steps_are_followed(kerntap, truth):
    fit(kerntap, table(kerntap, [("g", *sizes, truth(*sizes)) for sizes in log_uniform(400)]))
    sizes = [(100, 100, 100), (129, 400, 64), (250, 300, 900), (400, 400, 400), (1500, 900, 50)]
    assert worst_error(kerntap, "g", truth, sizes) < 0.03


def test_outside_the_samples_it_warns_and_is_never_negative(kerntap):
    rows = [("f", n, 0, 0, 1e-8 * n * n - 5e-6) for n in range(40, 1000, 20)]
    fit(kerntap, table(kerntap, rows))
    assert kerntap("model", "predict", "m.json", "f", 500).stderr == ""
    for size in (0, 1, 10**12):
        done = kerntap("model", "predict", "m.json", "f", size, "--format", "json")
        answer = json.loads(done.stdout)
        assert 0 <= answer["low"] <= answer["seconds"] <= answer["high"] and not answer["covered"]
        assert "outside the sizes that the model covers (m 40 to 980)" in done.stderr


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [([10, 100, 1000], "too few"), (50 * [64], "too alike"), (range(90, 99), "too alike")],
)
def test_poor_samples_get_advice_and_leave_the_old_file(kerntap, sizes, cause):
    (kerntap.folder / "m.json").write_text("old")
    name = table(kerntap, [("f", size, 0, 0, 1e-6 * size) for size in sizes])
    told = kerntap("model", "fit", name, "-o", "m.json", status=2).stderr
    assert cause in told and "run it at 5 or more different sizes" in told
    assert (kerntap.folder / "m.json").read_text() == "old"


def test_a_work_is_fitted_whole_without_warm_up_and_others_by_threads_or_bytes(kerntap):
    def call(m, n, k):
        ns = 1e9 * gemm_seconds(m, n, k)
        return work(
            "mm",
            [kernel("one", ns)] if k < 200 else [kernel("split", ns - 500), kernel("sum", 500)],
            m,
            n,
            k,
        )

    counts = [1000, 1500, 2000, 4000, 8000, 20_000, 50_000]
    lines = [
        kernel("axpy", 10**9),
        *(kernel("axpy", 4000 + 3 * count, grid=count) for count in counts),
    ]
    lines += [upload(1000 * count, 2000 + 40 * count) for count in [1, *counts]]
    record(kerntap, [*lines, kernel("once", 5), *(call(*sizes) for sizes in log_uniform(61))])
    result = fit(kerntap, "trace")
    described = {
        m["kernel"]: (m["input"], m["samples"], m["warm_up"], m["outliers"])
        for m in result["models"]
    }
    assert described == {
        "axpy": ("threads", 7, 1, 0),
        "host_to_device": ("bytes", 7, 1, 0),
        "mm": ("sizes", 60, 1, 0),
    }
    assert [model["kernel"] for model in result["unfitted"]] == ["once"]
    assert worst_error(kerntap, "mm", gemm_seconds, log_uniform(5, 9)) < 0.01
    assert predict(kerntap, "axpy", 256 * 10_000)["seconds"] == pytest.approx(34e-6, rel=0.02)
    assert predict(kerntap, "host_to_device", "1e7")["seconds"] == pytest.approx(402e-6, rel=0.02)
    assert fit(kerntap, "trace", "trace", "--warm-up", 2)["models"][0]["samples"] == 12


@pytest.mark.parametrize("name", ["scale", "scale" + 90 * "_"], ids=["short", "long"])
def test_kernels_that_share_a_name_get_a_model_each(kerntap, name):
    def sweep(code):
        grids = [1000, 1000, 2000, 4000, 8000, 20_000, 50_000]
        return [kernel(name, 10 * code * grid, grid=grid, code=code) for grid in grids]

    record(kerntap, sweep(1) + sweep(2))
    record(kerntap, sweep(2), trace="only_second")
    models = fit(kerntap, "only_second", "trace")["models"]
    assert [(m["kernel"], m["samples"]) for m in models] == [
        (f"{name}@00000001", 6),
        (f"{name}@00000002", 12),
    ]
    choices = kerntap("model", "predict", "m.json", name, 1, status=2).stderr
    shown = choices.split("choose one of: ")[1].replace("'", "").strip().split(", ")
    for code, label in enumerate(shown, 1):
        assert label.endswith(f"@0000000{code}")
        seconds = predict(kerntap, label, 256 * 10_000)["seconds"]
        assert seconds == pytest.approx(code * 1e-4, rel=0.02)


def test_variant_is_named_without_namespace_or_template_arguments(kerntap):
    rows = [(f"ns::g<3>@{c:08x}", n, c * 1e-6 * n) for c in (1, 2) for n in range(10, 99, 9)]
    fit(kerntap, table(kerntap, rows, "kernel,n,time"))
    assert predict(kerntap, "g@00000002", 50)["seconds"] == pytest.approx(1e-4, rel=1e-3)


def test_precisions_and_devices_stay_apart(kerntap):
    variants = {("s", "A100"): 1, ("d", "A100"): 2, ("d", "A100-80GB"): 3}
    rows = [
        ("blas::g<3>", n, *key, rate * 1e-6 * n)
        for key, rate in variants.items()
        for n in range(10, 99, 9)
    ]
    fit(kerntap, table(kerntap, rows, "kernel,n,precision,device,time"))
    assert "several models" in kerntap("model", "predict", "m.json", "g", 50, status=2).stderr
    for (precision, device), rate in variants.items():
        answer = predict(kerntap, "g", 50, "--precision", precision, "--device", device)
        assert answer["seconds"] == pytest.approx(rate * 50e-6, rel=1e-3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("m.json", "gem", 1), "no model of gem; did you mean gemm?"),
        (("m.json", "potrf", 1), "no model of potrf; there are: gemm"),
        (("m.json", "gemm", 64, 64), "k is missing"),
        (("m.json", "gemm", -4, 1, 1), "-4 is no whole number"),
        (("m.json", "gemm", "1.5", 1, 1), "1.5 is no whole number"),
        (("samples.csv", "gemm", 1), "samples.csv: not a model file"),
        (("absent", "gemm", 1), "absent: cannot read the model: No such file"),
    ],
)
def test_bad_question(kerntap, words, cause):
    fit(kerntap, table(kerntap, [("gemm", *s, gemm_seconds(*s)) for s in log_uniform(20)]))
    assert cause in kerntap("model", "predict", *words, status=2).stderr


def test_table_without_a_kernel_column_is_named_after_its_file(kerntap):
    rows = [(*sizes, 1e6 * gemm_seconds(*sizes)) for sizes in log_uniform(30)]
    name = table(kerntap, rows, "M,N,K,us", "tiled.csv")
    assert "named tiled;" in kerntap("model", "fit", name, "-o", "m.json").stderr
    assert worst_error(kerntap, "tiled", gemm_seconds, log_uniform(3, 9)) < 0.01
    assert fit(kerntap, name, "--kernel-name", "g")["models"][0]["kernel"] == "g"


def test_column_option_names_the_kernel_the_time_and_the_flops(kerntap):
    rows = [("g", 10**power, 2e-6 * 10**power) for power in range(3, 11)]
    name = table(kerntap, rows, "algo,work,best")
    assert "--column time=NAME" in kerntap("model", "fit", name, "-o", "m.json", status=2).stderr
    columns = ["--column", "kernel=algo", "--column", "flops=work", "--column", "time=best"]
    (model,) = fit(kerntap, *columns, name, "--time-unit", "ms")["models"]
    assert (model["kernel"], model["input"]) == ("g", "flops")
    assert predict(kerntap, "g", "5e8")["seconds"] == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (["best"], "best is not of the form ROLE=NAME"),
        (["speed=best"], "the roles are kernel, m, n, k, time"),
        (["m=a", "M=b"], "the column for m is named twice"),
    ],
)
def test_bad_column_option(kerntap, columns, cause):
    flags = [f"--column={column}" for column in columns]
    assert cause in kerntap("model", "fit", "x.csv", "-o", "m.json", *flags, status=2).stderr


def test_an_input_is_never_overwritten(kerntap):
    name = table(kerntap, [("f", n, 0, 0, n) for n in range(1, 9)])
    assert (
        "both an input and the output" in kerntap("model", "fit", name, "-o", name, status=2).stderr
    )


def coefficients(kerntap):
    name, *rows = [
        line for line in (kerntap.folder / "out").read_text().splitlines() if line[0] != "#"
    ]
    assert name.startswith("kerntap")
    cells = [row.split(";") for row in rows]
    return {(int(row[0]), row[1]): [float(cell) for cell in row[2:]] for row in cells}


def test_pastix_coefficients_are_in_its_forms_and_order(kerntap):
    rows = []
    for m, n, k in log_uniform(80):
        rows += [
            (
                "dgemm",
                m,
                n,
                k,
                1e-6
                + 2e-8 * k
                + 3e-8 * n
                + 4e-8 * m
                + 5e-10 * m * n
                + 6e-10 * k * n
                + 7e-10 * m * k
                + 8e-12 * m * n * k,
            ),
            (
                "ztrsm",
                m,
                n,
                0,
                1e-6 + 2e-8 * n + 3e-8 * m + 4e-10 * n * n + 5e-10 * m * n + 6e-12 * m * n * n,
            ),
            ("spotrf", 0, n, 0, 1e-6 + 2e-8 * n + 3e-10 * n * n + 4e-12 * n**3),
            ("dgemv", m, n, 0, 1),
        ]
    kerntap("export", table(kerntap, rows), "--to", "pastix", "-o", "out")
    expected = {
        (1, "gemm", "cblk1d1d cblk1d2d cblk2d2d blok2d2d"): [
            1e-6,
            2e-8,
            3e-8,
            4e-8,
            5e-10,
            6e-10,
            7e-10,
            8e-12,
        ],
        (3, "trsm", "cblk1d cblk2d blok2d"): [1e-6, 2e-8, 3e-8, 4e-10, 5e-10, 6e-12],
        (0, "p", "otrf xtrf"): [1e-6, 2e-8, 3e-10, 4e-12],
    }
    assert coefficients(kerntap) == {
        (precision, stem + end): pytest.approx(values, rel=1e-3, abs=0)
        for (precision, stem, ends), values in expected.items()
        for end in ends.split()
    }


def test_real_blas_calls_go_to_pastix_and_come_back(kerntap):
    script = """
import numpy as np, scipy.linalg as sl
for m, n in zip(range(20, 300, 20), 2 * [250, 30, 90, 180, 50, 120, 15]):
    factor = sl.lapack.dpotrf(np.eye(m), lower=True)[0]
    sl.blas.dtrsm(1.0, factor, np.ones((m, n)), lower=True)
"""
    kerntap.run(sys.executable, "-c", script)
    kerntap("export", "trace", "--to", "pastix", "-o", "out")
    assert {(1, "potrf"), (1, "trsmblok2d")} < coefficients(kerntap).keys()
    kerntap("export", "trace", "--to", "pastix", "--samples", "-o", "out")
    lines = (kerntap.folder / "out").read_text().splitlines()
    assert lines[:3] == [
        "# CPU Model data",
        "# Precision: 1 - d - double real",
        "Kernel;M;N;K;Time",
    ]
    # The triangle's order is its N, and a factorization's its M.
    assert {"2;40;0;0", "10;30;40;0"} < {line.rpartition(";")[0] for line in lines}
    models = fit(kerntap, "out")["models"]
    assert [(m["kernel"], m["precision"], m["samples"]) for m in models] == [
        ("potrf", "f64", 13),
        ("trsmcblk2d", "f64", 13),
    ]


def test_export_with_nothing_for_pastix_leaves_no_file(kerntap):
    name = table(kerntap, [("blur", n, 0, 0, n) for n in range(1, 9)])
    assert (
        "no samples for PaStiX"
        in kerntap("export", name, "--to", "pastix", "-o", "out", status=2).stderr
    )
    assert [file.name for file in kerntap.folder.iterdir()] == [name]


def test_a_tables_units_types_and_settings_are_not_passed_over(kerntap):
    rows = [
        f"gemm,{n},{dtype},{block},{n * cost * (1 + block // 64)},us,{n % 3}"
        for n in range(10, 99, 9)
        for dtype, cost in (("f32", 1), ("f64", 2))
        for block in (32, 64)
    ]
    table = "\n".join(["name,n,dtype,block,real_time,time_unit,seed", *rows])
    told = kerntap("model", "fit", "-", "-o", "model", stdin=table).stderr
    assert "depends on the column 'block'" in told and "seed" not in told
    told = kerntap(
        "model", "fit", "-", "-o", "model", "--column", "device=block", stdin=table
    ).stderr
    assert "depends on" not in told
    choice = ("--precision", "f64", "--device", "64")
    answer = kerntap.json("model", "predict", "model", "gemm", 50, *choice)
    assert answer["seconds"] == pytest.approx(200e-6, rel=0.01)


def test_filters_choose_the_launches_of_a_trace(kerntap):
    def sweep(name, ns):
        return [kernel(name, ns * 2**i, grid=2**i) for i in range(8)]

    record(kerntap, [*sweep("a", 9000), in_range("steady", sweep("a", 1000) + sweep("b", 500))])

    def samples(*flags):
        return {m["kernel"]: m["samples"] for m in fit(kerntap, "trace", *flags)["models"]}

    assert samples() == {"a": 15, "b": 7}
    assert samples("--name", "b") == {"b": 7}
    assert samples("--last", 6, "--warm-up", 0) == {"b": 6}
    assert samples("--range", "steady") == {"a": 7, "b": 7}
    assert predict(kerntap, "a", 256 * 16)["seconds"] == pytest.approx(16e-6, rel=0.01)
    refusal = kerntap("model", "fit", "trace", "--pid", 1, "-o", "none.json", status=2)
    assert "the filters leave no samples" in refusal.stderr


def test_only_the_name_filter_applies_to_a_table(kerntap):
    rows = [(name, 2**i, 1e-6 * 2**i) for name in ("dgemm", "dtrsm") for i in range(8)]
    samples = table(kerntap, rows, "kernel,m,time")
    assert [m["kernel"] for m in fit(kerntap, samples, "--name", "*gemm")["models"]] == ["dgemm"]
    result = kerntap("model", "fit", samples, "--last", 2, "-o", "m.json", "--format", "json")
    assert "only --name applies to a table" in result.stderr
    assert [m["samples"] for m in json.loads(result.stdout)["models"]] == [8, 8]
