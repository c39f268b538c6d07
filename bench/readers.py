"""Benchmarks of the commands that read a trace."""

import os
import shutil
import signal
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

        words = [self.kerntap, *name.split(), self.scratch / trace, *flags]
        # Some commands print a line for each launch, which is not worth keeping.
        command = ["time", "-f%M", "-o", peak, "sh", "-c", 'exec "$@" >/dev/null', "sh", *words]
        return Contestant(name, [str(word) for word in command], inspect=inspect)

    @staticmethod
    def costs(own: Contestant, baseline: Contestant) -> str:
        return (
            f"{own.median('seconds'):.2f} s, {ratio(own, baseline, 'seconds')},"
            f" in {own.median('peak_bytes') / MEGABYTE:.0f} MB"
        )

    def record(self, trace: str, *program: str | Path, status: int = 0) -> None:
        command: list[str | Path] = [self.kerntap, "run", "-q", "-o", self.scratch / trace]
        done = subprocess.run([*command, "--", *program], capture_output=True, text=True)
        if done.returncode != status:
            raise SystemExit(f"recording {trace} exited with {done.returncode}:\n{done.stderr}")

    def report(self) -> None:
        blob = self.scratch / "blob"
        with blob.open("wb") as file:
            for _ in range(560):
                file.write(os.urandom(int(MEGABYTE)))
        report = self.reader("report")
        md5sum = Contestant("md5sum of 560 MB", ["md5sum", blob])
        compete([report, md5sum], self.rounds)
        print(f"report on {LAUNCHES:,} launches\n  {self.costs(report, md5sum)}")

    def tail(self) -> None:
        """The commands that need only the end of a trace."""
        growing = self.build / "bench/growing"
        self.record("crash", growing, "crash", str(LAUNCHES), status=128 + signal.SIGSEGV)
        for trace, what, commands in (
            ("trace", "OpenCL launches", [["log", "--last", "20"]]),
            ("crash", "marks and a crash", [["log", "--last", "20"], ["blame"]]),
        ):
            report = self.reader("report", trace=trace)
            others = [self.reader(*words, trace=trace) for words in commands]
            compete([report, *others], self.rounds)
            print(f"The end of {LAUNCHES:,} {what}")
            for words, own in zip(commands, others, strict=True):
                print(f"  {' '.join(words)}: {self.costs(own, report)}")

    def every_command(self, axis: str, trace: str) -> dict[str, Contestant]:
        out = self.scratch / "out"
        commands: dict[str, list[str | Path]] = {
            "report": ["report"],
            "page": ["report", "--format", "html", "-o", out],
            "log": ["log"],
            "show": ["show", "--kernel", "gemm"],
            "blame": ["blame"],
            "diff": ["diff", self.scratch / trace],
            "export to Perfetto": ["export", "--to", "perfetto", "-o", out],
            "export to SQLite": ["export", "--to", "sqlite", "-o", out],
        }
        if axis == "dumps":
            commands["dump"] = ["dump"]
            commands["dump --stats"] = ["dump", "--stats"]
            commands["dump --against"] = ["dump", "--against", self.scratch / trace]
        else:
            view = axis.removesuffix("s")
            commands[f"report --by {view}"] = ["report", "--by", view, "--format", "json"]
        if axis in ("shapes", "ranges"):  # The other traces have too few sizes for a model.
            commands["model fit"] = ["model fit", "-o", out]
        return {
            title: self.reader(str(name), *flags, trace=trace)
            for title, (name, *flags) in commands.items()
        }

    def growth(self) -> None:
        """Time that grows in step with the trace gives a ratio of 4 or less."""
        few, many = 250_000, 1_000_000
        for axis in ("shapes", "ranges", "groups", "dumps"):
            self.record("few", self.build / "bench/growing", axis, str(few))
            self.record("many", self.build / "bench/growing", axis, str(many))
            baselines = self.every_command(axis, "few")
            print(f"{many:,} {axis}")
            for title, own in self.every_command(axis, "many").items():
                baselines[title].name = f"that on {few:,}"
                compete([baselines[title], own], min(self.rounds, 3))
                print(f"  {title}: {self.costs(own, baselines[title])}")
            for trace in ("few", "many"):
                shutil.rmtree(self.scratch / trace)

    def labels(self) -> None:
        count = 10_000
        for trace in ("labels", "reference"):
            self.record(trace, self.build / "bench/growing", "labels", str(count))
        listing = self.reader("dump", trace="labels")
        comparing = self.reader("dump", "--against", self.scratch / "reference", trace="labels")
        compete([listing, comparing], self.rounds)
        print(f"dump --against with {count:,} labels\n  {self.costs(comparing, listing)}")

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
