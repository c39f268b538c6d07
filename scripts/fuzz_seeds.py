"""Makes the fuzzers' first inputs from real traces: fuzz_seeds.py BUILD CORPUS"""

import os
import struct
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

BLOCK_BYTES = 4096
HEADER_FRONT_BYTES = 528
SUMMARY_BYTES = 56
CHUNK_HEADER = struct.Struct("<QIIIIII")

RUNS = [
    "-- opencl_api rich -cl-kernel-arg-info",
    "-- opencl_api builds",
    "-- opencl_faults memory",
    "-- opencl_lives dies 3 9",
    *(f"--capture *@each -- opencl_captures {name}" for name in ("parts", "images", "shared")),
    "-- synthetic_cuda outcomes",
    "-- synthetic_cuda ranges",
    "-- synthetic_cuda waits",
    "-- synthetic_cuda dumps",
    "-- synthetic_cuda transfers",
    "--pinpoint -- synthetic_cuda graph later",
    "--pinpoint -- synthetic_cuda stops faults and",
    "--stacks -- blas_lives marked",
    "-- blas_lives escapes",
    "-- marks_c",
    "-- nccl_linked",
    "-- host_dumps types",
    "-- host_dumps in-launches",
    "--keep-last 32k -- ../bench/growing groups 3000",
    "--keep-last 32k -- bad_days long_job 3000",
]

TEXTS = {
    "kernel_names": [
        b"12345678\n_Z5saxpyifPKfPf\n_ZN2at6native6kernelILi4ENS_3AddIfEESt5arrayIPcLm3EEEEviT0_T1_",
        b"0123456789abcdef\nfloat4\n_Z1kIZ4mainEUliE_EvT_6__halfDF16_\n_ZN12_GLOBAL__N_11kEPFviE",
    ],
    "command_line": [
        b"train\0--token\0abc\0API_KEY=x y\0https://me:pw@host/path",
        b"sh\0-c\0curl -u me:pw -H 'Authorization: Bearer abc' && env \"PASSWORD=a b\"",
        b'{"db": {"password": "a\\"b"}}\0os.environ[\'HF_TOKEN\'] = \'x\'',
    ],
    "typed_text": [
        b"1.5GiB\nblas::sax*\n_ZN4blas5saxpyIfEEvi",
        b"200 ms\n[a-c]?\nab",
        b"1,2:4-2:7\n",
        b'-I a -I"b c"\n#include <d.h>',
    ],
    "runtime_inputs": [
        b"_Z5scaleIfEvPT_PKiS0_N1a1bILi2EEE\n#include <a.h>\n# include NAME",
        b'-I "b c" -DX=1\n#include_next "d.h"',
        struct.pack("<QQ3sQ2s", 0, 3, b"log", 2, b"ir"),
    ],
    "programs": [
        name + b"\n" + Path("/bin/sh").read_bytes()[:1024]
        for name in (b"scipy_cblas_dgemm64_", b"cublasZgemm_v2_64", b"DPOTRF", b"libblas64.so")
    ],
}

TEXTS["sample_file"] = [b"\2\5\1f\1g\3\4\3\0\0\1\5\12\7\144\1\6\1\2\3\4\1\1\6\2\1p"]
TEXTS["symbol_file"] = [b"\1a\0\6\1\1f\1g\2"]

TEXTS["npy_file"] = [
    b"\x93NUMPY\1\0\x40\0"
    + (b"{'descr': '%s', 'fortran_order': %s, 'shape': (2, 3), }" % (descr, order)).ljust(64)
    + bytes(range(24))
    for descr, order in ((b"<f4", b"False"), (b">i4", b"True"))
]


def dump_record(kind: int, position: int) -> bytes:
    """Two floats from each of two threads, or as a mistake, two numbers."""
    front = struct.pack("<4I4B3I", position, 1, 7, 9, kind, 0x1B, 3, 4, 2, 2, 4)
    place = struct.pack("<Q4IQ4I", 5, 2, 2, 32, 0b101, 1, 0, 0, 0, 0)
    return front + place + b"acck.cl".ljust(16) + struct.pack("<4f", 1, 0.5, float("nan"), -2)


TEXTS["dump_buffer"] = [dump_record(kind, 0) + dump_record(kind, 7) for kind in (1, 2, 3, 4)]


GEMM_ROWS = "".join(f"16;{n};{n % 7 * 50};{n % 11 + 1};{n * n},5e-7\n" for n in range(9, 400, 23))
TEXTS["sample_table"] = [
    f"# CPU Model data\n# Precision: 1 - d\nKernel;M;N;K;Time\n{GEMM_ROWS}".encode(),
    b'Title\r\nkernel,n,time (ms),device\r\n"a,b","1,024",1.5 us,x\r\n',
]


def model_file(build: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        command: list[str | Path] = [build / "bin/kerntap", "model", "fit", "-", "-o", model]
        subprocess.run(command, input=TEXTS["sample_table"][0], capture_output=True, check=True)
        return model.read_bytes()


def without_padding(file: bytes) -> bytes:
    """With only the first launches of each chunk, since many slow the fuzzer down."""
    packed, at = file[:HEADER_FRONT_BYTES], BLOCK_BYTES
    while at < len(file):
        magic, size, lane, *fields, committed = CHUNK_HEADER.unpack_from(file, at)
        records = file[at + CHUNK_HEADER.size :][: committed if lane == 0 else min(committed, 200)]
        summary = file[at + size - SUMMARY_BYTES : at + size]
        packed += CHUNK_HEADER.pack(magic, size, lane, *fields, len(records)) + summary + records
        at += size
    return packed


def side_files(trace: Path) -> bytes:
    page = b"".join(file.read_bytes() for file in trace.glob("*.progress"))
    markers = page[:40] + page[32776:32788] + page[49156:49168]  # The first three slots.
    front = (trace / "run.status").read_bytes() + markers.ljust(64, b"\0") + b"7 no tap\n\0"
    tasks = b"".join(file.read_bytes() for file in trace.glob("tasks.status"))
    return front + (trace / "kerntap-trace.json").read_bytes() + b"\0" + tasks


def captures(trace: Path) -> list[bytes]:
    """Each without its checksums, and with the end of the file of blocks."""
    seeds = []
    for file in trace.glob("*.capture"):
        seed, rest = b"\0", file.read_bytes()[8:]
        while rest:
            size = int.from_bytes(rest[:8], "little")
            seed, rest = seed + struct.pack("<H", size) + rest[24:][:size], rest[24 + size :]
        seeds.append(seed + next(trace.glob("*.blocks")).read_bytes()[-1000:])
    return seeds


def main() -> None:
    build, corpus = (Path(word).resolve() for word in sys.argv[1:])
    seeds: dict[str, list[bytes]] = TEXTS | {"process_file": [], "side_files": []}
    with (
        tarfile.open(Path(__file__).parent.parent / "tests/traces/h100-captures.tar.xz") as real,
        tempfile.TemporaryDirectory() as folder,
    ):
        real.extractall(folder)
        seeds["capture_file"] = [seed for one in Path(folder).iterdir() for seed in captures(one)]
    seeds["model_file"] = [model_file(build)]
    with tarfile.open(Path(__file__).parent.parent / "tests/compatibility/0.1/trace.tar.gz") as old:
        stored = (old.extractfile(one) for one in old if one.name.endswith(".ktr"))
        seeds["process_file"] += [without_padding(file.read()) for file in stored if file]
    in_job = os.environ | {"PMI_RANK": "1", "PMI_SIZE": "2"}
    for run, environment in [*((run, None) for run in RUNS), (RUNS[0], in_job)]:
        flags, _, program = run.partition("-- ")
        with tempfile.TemporaryDirectory() as folder:
            command = ["../bin/kerntap", "run", "-o", folder, *flags.split(), "--"]
            words = [*command, *f"./{program}".split()]
            subprocess.run(words, cwd=build / "tests", capture_output=True, env=environment)
            files = Path(folder).glob("*.ktr")
            seeds["process_file"] += [without_padding(file.read_bytes()) for file in files]
            seeds["side_files"].append(side_files(Path(folder)))
            seeds["capture_file"] += captures(Path(folder))
    for target, inputs in seeds.items():
        (corpus / target).mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(inputs):
            (corpus / target / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main()
