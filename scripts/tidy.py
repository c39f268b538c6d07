"""Runs clang-tidy on the C++ and CUDA files of a build, or those named: tidy.py BUILD [FILE...]"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"
BATCH = 12


def cuda_flags(nvcc_command: str) -> list[str]:
    """What clang needs to parse the host's side of a file that nvcc builds."""
    words = shlex.split(nvcc_command)
    toolkit = Path(next(word for word in words if word.endswith("nvcc"))).resolve().parent.parent
    own = [word for word in words if word.startswith(("-I", "-D", "-std"))]
    own += [word.replace("=", "", 1) for word in words if word.startswith("-isystem=")]
    own += ["-fgpu-rdc"] if "-rdc=true" in words else []
    cuda = ["-x", "cuda", "--cuda-host-only", f"--cuda-path={toolkit}", "-nocudalib"]
    return ["--", *cuda, f"-isystem{toolkit}/include/cccl", "-Wno-unknown-cuda-version", *own]


def members(file: str) -> list[str]:
    """The sources of a batch that CMake made; any other file stands for itself."""
    if Path(file).parent.name != "Unity":
        return [file]
    return re.findall(r'^#include "(.*)"$', Path(file).read_text(), re.MULTILINE)


def jobs_of(commands: dict[str, str], wanted: set[str]) -> list[tuple[list[str], str]]:
    """The product's files that are built alone are checked in batches too, by their flags."""
    jobs: list[tuple[list[str], str]] = []
    unfilled: dict[tuple[Path, str], list[str]] = {}
    for file, command in commands.items():
        sources = [one for one in members(file) if not wanted or one in wanted]
        if not sources or file.endswith((".S", "cmake_pch.hxx.cxx")):
            continue
        # clang-tidy can read neither GCC's precompiled headers, nor those of another Clang.
        command = re.sub(r" (-Xclang )?-include(-pch)? (-Xclang )?\S+/cmake_pch\S+", "", command)
        if not Path(file).is_relative_to(CONFIG.parent / "src"):
            jobs.append((sources, command))
            continue
        key = (Path(file).parent, command.partition(" -o ")[0])
        if key not in unfilled or len(unfilled[key]) == BATCH:
            unfilled[key] = []
            jobs.append((unfilled[key], command))
        unfilled[key] += sources
    return jobs


def check(sources: list[str], command: str, scratch: Path) -> bool:
    file = sources[0]
    if len(sources) > 1:
        # Only under this name does the path analyzer look into the included files.
        file = str(Path(tempfile.mkdtemp(dir=scratch), "UnifiedSource.cpp"))
        Path(file).write_text("".join(f'#include "{one}"  // NOLINT\n' for one in sources))
    words = shlex.split(command)
    flags = cuda_flags(command) if file.endswith(".cu") else ["--", *words[1 : words.index("-o")]]
    tidy = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", file, *flags]
    done = subprocess.run(tidy, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    build, *named = sys.argv[1:]
    wanted = {str(Path(file).resolve()) for file in named}
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    jobs = jobs_of({entry["file"]: entry["command"] for entry in entries}, wanted)
    if unknown := wanted.difference(*(sources for sources, _ in jobs)):
        raise SystemExit(f"not among the build's sources: {' '.join(sorted(unknown))}")
    jobs.sort(key=lambda job: -len(job[0]))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda job: check(job[0], job[1], Path(scratch)), jobs))
    print(f"clang-tidy: {sum(passed)} of {len(jobs)} files and batches are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
