"""The benchmark of Python's `.launches`, against `report` on the same trace."""

import subprocess
import sys
from pathlib import Path

from contest import MEGABYTE, Contestant, compete, ratio

LAUNCHES = 1_000_000

#: The load includes the import of pandas, and the report that `load` itself reads.
LOAD = """
import json, resource, sys, time
start = time.perf_counter()
import kerntap
frame = kerntap.load(sys.argv[1]).launches
assert len(frame) >= int(sys.argv[2])
seconds = time.perf_counter() - start
own, command = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
print(json.dumps({"seconds": seconds, "peak_bytes": 1024 * max(own.ru_maxrss, command.ru_maxrss)}))
"""


def frames(build: Path, scratch: Path, rounds: int) -> None:
    kerntap, trace = build / "bin/kerntap", scratch / "frame"
    record: list[str | Path] = [kerntap, "run", "-q", "--force", "-o", trace, "--"]
    program: list[str | Path] = [build / "bench/marks", "kerntap", str(LAUNCHES)]
    subprocess.run([*record, *program], check=True, stdout=subprocess.DEVNULL)
    report = Contestant("report", [kerntap, "report", trace])
    load = Contestant(
        "launches",
        [sys.executable, "-c", LOAD, trace, str(LAUNCHES)],
        {"PYTHONPATH": str(build / "lib/python3/dist-packages")},
    )
    compete([report, load], rounds)
    print(
        f"Python's .launches for {LAUNCHES:,} launches\n  {load.median('seconds'):.2f} s,"
        f" {ratio(load, report, 'seconds')}, in {load.median('peak_bytes') / MEGABYTE:.0f} MB"
    )
