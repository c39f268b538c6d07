"""The calls of BLAS level 1, which are counted unless they are asked for as launches."""

import signal
import sys

import pytest
from blas_libraries import REFERENCE, installed, wheels_environment
from launches import column


@pytest.fixture
def lives(kerntap):
    return kerntap.program("blas_lives")


def counts(kerntap):
    return column(kerntap.report()["counted"]["routines"], "name", "calls", "flops")


@pytest.mark.parametrize("env", [{}, REFERENCE], ids=["openblas", "reference"])
def test_counts_of_threads_and_children_survive_a_kill(kerntap, lives, env):
    """The reference library's cblas_dnrm2 calls its dnrm2_, which must not count again."""
    kerntap.run(lives, "vectors", env=env, status=128 + signal.SIGKILL)
    assert counts(kerntap) == [("ddot", 4005, 4005 * 20), ("dnrm2", 2, 2 * 6)]
    report = kerntap.report()
    assert (report["launches"], report["flops"]) == (1, 2 + 4005 * 20 + 2 * 6)


def test_counts_obey_pauses_and_add_no_flops_that_are_stated_around_them(kerntap, lives):
    kerntap.run(lives, "marked_vectors", env=REFERENCE, status=128 + signal.SIGKILL)
    assert counts(kerntap) == [("ddot", 5, 5 * 20)]
    # The first product, the two marks with flops, dgeqrf, and the three calls that are left.
    assert kerntap.report()["flops"] == 2 + 1000 + 500 + 136 + 3 * 20


def test_only_chooses_the_routines_that_are_counted(kerntap, lives):
    kerntap.run(lives, "vectors", flags=["--only", "dnrm2"], status=128 + signal.SIGKILL)
    assert counts(kerntap) == [("dnrm2", 2, 12)]
    assert kerntap.report()["counted"]["filtered"] == 4005
    done = kerntap.run(lives, "vectors", flags=["--only", "none"], status=128 + signal.SIGKILL)
    assert "matched none of 4,008" in " ".join(done.stderr.split())


def test_calls_that_are_launches_are_not_counted_too(kerntap, lives):
    kerntap.run(lives, "vectors", flags=["--blas-level1"], status=128 + signal.SIGKILL)
    report = kerntap.report()
    assert (report["launches"], report["counted"]["calls"]) == (4008, 0)
    assert report["flops"] == 2 + 4005 * 20 + 2 * 6


@pytest.mark.parametrize("source", ["debian-reference", "wheels"])
def test_importing_numpy_is_no_use_of_blas(kerntap, source):
    env = wheels_environment() if source == "wheels" else REFERENCE
    kerntap.run(sys.executable, "-c", "import numpy", env=env)
    assert kerntap.report()["processes"] == []
    kerntap.run(sys.executable, "-c", "import numpy; x = numpy.ones(2, 'f'); x.dot(x)", env=env)
    assert counts(kerntap) == [("sdot", 1, 4)]


def test_linear_model_in_r_has_the_flops_of_its_qr_factorization(kerntap):
    script = "x <- matrix(sin((1:50000)^2), 1000); cat(lm(cos(1:1000) ~ x - 1)$rank)"
    done = kerntap.run(installed("/usr/bin", "Rscript"), "-e", script)
    assert done.stdout == "50"
    told = " ".join(done.stderr.split())
    assert "daxpy" in told and "--blas-level1" in told and "no process used" not in told
    assert {"daxpy", "ddot", "dnrm2", "dscal"} <= {name for name, *_ in counts(kerntap)}
    assert kerntap.report()["flops"] == pytest.approx(2 * 1000 * 50**2, rel=0.15)
    kerntap("report", kerntap.trace, "-o", "page.html")
    assert "counted but not timed: d" in (kerntap.folder / "page.html").read_text()
