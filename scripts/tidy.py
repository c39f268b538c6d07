"""Runs clang-tidy on the C++ and CUDA files of a build, or those named: tidy.py BUILD [FILE...]"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def cuda_flags(nvcc_command: str) -> list[str]:
    """What clang needs to parse the host's side of a file that nvcc builds."""
    words = shlex.split(nvcc_command)
    toolkit = Path(next(word for word in words if word.endswith("nvcc"))).resolve().parent.parent
    own = [word for word in words if word.startswith(("-I", "-D", "-std"))]
    own += [word.replace("=", "", 1) for word in words if word.startswith("-isystem=")]
    cuda = ["-x", "cuda", "--cuda-host-only", f"--cuda-path={toolkit}", "-nocudalib"]
    return ["--", *cuda, f"-isystem{toolkit}/include/cccl", "-Wno-unknown-cuda-version", *own]


def check(build: str, file: str, command: str) -> bool:
    flags = cuda_flags(command) if file.endswith(".cu") else ["-p", build]
    done = subprocess.run(["clang-tidy", "--quiet", file, *flags], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    build, *named = sys.argv[1:]
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    commands = {entry["file"]: entry["command"] for entry in entries}
    commands = {file: command for file, command in commands.items() if not file.endswith(".S")}
    files = [str(Path(file).resolve()) for file in named] or list(commands)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda file: check(build, file, commands[file]), files))
    print(f"clang-tidy: {sum(passed)} of {len(files)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
