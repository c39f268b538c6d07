"""Benchmarks of the commands that read a trace."""

import os
import subprocess
import sys
from pathlib import Path

from contest import MEGABYTE, Contestant, Sample, compete, ratio

#: In the scratch folder's `trace`.
LAUNCHES = 10_000_000


class Readers:
    def __init__(self, build: Path, scratch: Path, rounds: int) -> None:
        self.build = build
        self.scratch = scratch
        self.rounds = rounds
        self.kerntap = build / "bin/kerntap"

    def reader(self, name: str, *flags: str | Path, trace: str = "trace") -> Contestant:
        """A command on the trace, with its peak memory and the size of its file `out`."""
        peak, out = self.scratch / "peak", self.scratch / "out"

        def inspect(sample: Sample) -> None:
            sample["peak_bytes"] = 1024 * int(peak.read_text())
            sample["bytes"] = out.stat().st_size if out.exists() else 0
            out.unlink(missing_ok=True)

        command = ["time", "-f%M", "-o", peak, self.kerntap, name, self.scratch / trace, *flags]
        return Contestant(name, [str(word) for word in command], inspect=inspect)

    @staticmethod
    def costs(own: Contestant, baseline: Contestant) -> str:
        return (
            f"{own.median('seconds'):.2f} s, {ratio(own, baseline, 'seconds')},"
            f" in {own.median('peak_bytes') / MEGABYTE:.0f} MB"
        )

    def record(self, trace: str, *program: str | Path) -> None:
        command: list[str | Path] = [self.kerntap, "run", "-q", "-o", self.scratch / trace]
        subprocess.run([*command, "--", *program], check=True, stdout=subprocess.DEVNULL)

    def report(self) -> None:
        blob = self.scratch / "blob"
        with blob.open("wb") as file:
            for _ in range(560):
                file.write(os.urandom(int(MEGABYTE)))
        report = self.reader("report")
        md5sum = Contestant("md5sum of 560 MB", ["md5sum", blob])
        compete([report, md5sum], self.rounds)
        print(f"report on {LAUNCHES:,} launches\n  {self.costs(report, md5sum)}")

    def perfetto(self) -> None:
        report = self.reader("report")
        export = self.reader("export", "--to", "perfetto", "-o", self.scratch / "out")
        compete([report, export], self.rounds)
        print(
            f"export of {LAUNCHES:,} launches to Perfetto\n  {self.costs(export, report)};"
            f" {export.median('bytes') / LAUNCHES:.0f} bytes a launch"
        )

    def opener(self, trace: str) -> Contestant:
        page = self.scratch / f"{trace}.html"
        subprocess.run([self.kerntap, "report", self.scratch / trace, "-o", page], check=True)
        script = Path(__file__).with_name("open_page.py")
        return Contestant(f"a {trace} trace's page", [sys.executable, script, page])

    def page(self) -> None:
        marks = self.build / "bench/marks"
        self.record("tiny", marks, "kerntap", "1")
        self.record("marks", marks, "kerntap", str(LAUNCHES))
        tiny = self.opener("tiny")
        for trace, what in (("trace", "OpenCL launches"), ("marks", "marks of changing sizes")):
            report = self.reader("report", trace=trace)
            html = self.reader(
                "report", "--format", "html", "-o", self.scratch / "out", trace=trace
            )
            large = self.opener(trace)
            tiny.samples.clear()
            compete([report, html, tiny, large], self.rounds)
            print(
                f"The page of {LAUNCHES:,} {what}: {html.median('bytes') / MEGABYTE:.1f} MB\n"
                f"  made in {self.costs(html, report)}\n"
                f"  opens in {large.median('open_seconds'):.2f} s,"
                f" {ratio(large, tiny, 'open_seconds')}\n"
                f"  a step of zoom takes {1000 * large.median('zoom_seconds'):.0f} ms,"
                f" {ratio(large, tiny, 'zoom_seconds')}"
            )

    def ranks(self) -> None:
        each = 10_000
        script = 'for r in $(seq $1); do PMI_RANK=$((r - 1)) PMI_SIZE=$1 "$0" kerntap $2; done'
        reports = []
        for ranks in (250, 1000):
            name = f"{ranks} ranks"
            self.record(name, "sh", "-c", script, self.build / "bench/marks", str(ranks), str(each))
            reports.append(self.reader("report", "--by", "process", trace=name))
            reports[-1].name = name
        few, many = reports
        one_core = Contestant("one core", ["taskset", "-c", "0", *many.command])
        compete([few, many, one_core], self.rounds)
        print(
            f"report --by process on {many.name} of {each:,} launches\n"
            f"  {self.costs(many, few)}; {ratio(many, one_core, 'seconds')}"
        )
