"""Times whole processes side by side, in alternation, and prints a Markdown table."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Contender:
    """A shell command, and the programs that it needs on PATH."""

    name: str
    command: str
    needs: tuple[str, ...] = ()
    most_runs: int = 100
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0

    @property
    def median_s(self):
        return statistics.median(self.seconds)


def measure(command, cpu=False):
    """The wall or `cpu` seconds of a shell command, and the peak resident bytes of its largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime if cpu else time.perf_counter() - start
    if status:
        sys.exit(f"failed: {command}\n{errors.decode(errors='replace')[-2000:]}")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def compare(work, ours, peers, runs=3, before_each: Callable[[], None] = lambda: None):
    """Run our command and each installed peer `runs` times in turn; print a table row for each peer."""
    peers = [peer for peer in peers if all(map(shutil.which, peer.needs))]
    for _ in range(runs):
        for contender in [one for one in [ours, *peers] if len(one.seconds) < one.most_runs]:
            before_each()
            seconds, peak_bytes = measure(contender.command)
            contender.seconds.append(seconds)
            contender.peak_bytes = max(contender.peak_bytes, peak_bytes)
    for peer in peers:
        ratio = peer.median_s / ours.median_s
        print(f"| {work} | {_cost(ours)} | {peer.name} | {_cost(peer)} | {ratio:.1f}x |", flush=True)
    if not peers:
        print(f"| {work} | {_cost(ours)} | | | |", flush=True)


def print_header():
    print("| Work | lmtools | Peer | Its time and memory | Speed-up |\n| --- | --- | --- | --- | --- |")


def _cost(contender):
    return f"{contender.median_s:.2f} s, {contender.peak_bytes / 1e6:,.0f} MB"
