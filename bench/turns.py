"""Contestants that start once, stay alive, and take short turns.

A host's speed moves by a third within seconds, and a process can be lucky or unlucky for its whole
life. So the turns are short, and a contestant can have several copies whose times are averaged.

A contestant's program is given the address of a socket. For each workload's name that it reads
there, it times a turn of that workload and answers in nanoseconds.
"""

import random
import socket
import statistics
import subprocess
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from contest import Contestant

START_SECONDS = 300


class Resident:
    """A contestant that is running, and waits for its turns."""

    def __init__(self, contestant: Contestant, address: Path) -> None:
        self.contestant = contestant
        self.server = socket.create_server(str(address), family=socket.AF_UNIX)
        self.server.settimeout(START_SECONDS)
        self.process = subprocess.Popen([*contestant.command, address], stdout=subprocess.DEVNULL)

    def wait_until_ready(self) -> None:
        with self.server, self.server.accept()[0] as connection:
            self.channel = connection.makefile("rw")

    def take_turn(self, workload: str) -> float:
        print(workload, file=self.channel, flush=True)
        return float(self.channel.readline())


def take_turns(
    contestants: Sequence[Contestant],
    workloads: Iterable[str],
    scratch: Path,
    rounds: int,
    prepare: Callable[[Resident], None] = lambda _: None,
) -> None:
    """Gives each contestant a sample for each round. `prepare` runs once for each, before that."""
    residents = [Resident(one, scratch / f"{n}.socket") for n, one in enumerate(contestants)]
    for resident in residents:
        resident.wait_until_ready()
    with ThreadPoolExecutor(len(residents)) as pool:
        list(pool.map(prepare, residents))
    shuffler = random.Random(0)
    for _ in range(rounds):
        for resident in shuffler.sample(residents, len(residents)):
            resident.contestant.samples.append({key: resident.take_turn(key) for key in workloads})
    for resident in residents:
        resident.channel.close()
    for resident in residents:
        resident.process.wait()


def pooled(copies: Sequence[Contestant]) -> Contestant:
    """A contestant whose sample in each round is the mean of the copies' samples."""
    rounds = zip(*(copy.samples for copy in copies), strict=True)
    means = [{key: statistics.fmean(s[key] for s in each) for key in each[0]} for each in rounds]
    return Contestant(copies[0].name, [], samples=means)
