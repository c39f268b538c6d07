"""Runs the OpenCL test programs on a chosen driver."""

import pytest


class Host:
    """Runs the test programs on one driver, through one of the two routes into the tap."""

    def __init__(self, kerntap, driver="libpocl.so.2", route="layer"):
        self.kerntap = kerntap
        self.suffix = "_layerless" if route == "layerless" else ""
        self.prefix = ["env"]
        kerntap.environment["OCL_ICD_FILENAMES" if self.suffix else "OCL_ICD_VENDORS"] = str(driver)
        kerntap.environment["TEST_OPTIONS"] = f"-cl-kernel-arg-info -I {kerntap.source / 'include'}"

    def words(self, program, scenario):
        return [*self.prefix, self.kerntap.program(f"opencl_{program}{self.suffix}"), *scenario]

    def run(self, program, *scenario, **options):
        return self.kerntap.run(*self.words(program, scenario), **options).stdout

    def untraced(self, program, *scenario, **options):
        return self.kerntap.execute(*self.words(program, scenario), **options).stdout


def newer_pocl(kerntap, route="layer"):
    libraries = kerntap.source / ".venv/pocl/lib"
    if not libraries.exists():
        pytest.skip("needs PoCL 7, which scripts/test installs where there is micromamba")
    host = Host(kerntap, libraries / "libpocl.so.2", route)
    # It needs a newer C++ library than the one that the test programs would load.
    host.prefix.append(f"LD_LIBRARY_PATH={kerntap.folder / 'lib'}")
    (kerntap.folder / "lib").mkdir()
    for name in ("libstdc++.so.6", "libgcc_s.so.1"):
        (kerntap.folder / "lib" / name).symlink_to(libraries / name)
    return host
