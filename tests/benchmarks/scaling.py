"""Training under a memory limit beside lmplz, on one and two Dask workers, and using a large model.

python tests/benchmarks/scaling.py memory TEXT --order 5 --memory 1G
python tests/benchmarks/scaling.py cluster TEXT --order 5
python tests/benchmarks/scaling.py large TEXT --order 5
"""

import argparse
import shlex
import shutil
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from runner import measure

import lmtools


def disk_bytes(folder):
    """What the files under a folder take, with those that a child process has opened and unlinked."""
    paths = list(Path(folder).rglob("*"))
    for child in psutil.Process().children(recursive=True):
        with suppress(OSError):
            links = Path(f"/proc/{child.pid}/fd").iterdir()
            paths += [link for link in links if str(link.readlink()).startswith(folder)]
    sizes = {}
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            sizes[status.st_ino] = 512 * status.st_blocks
    return sum(sizes.values())


@contextmanager
def watching(folder):
    """A list of the folder's sizes, taken each second."""
    sizes, stop = [0], threading.Event()

    def watch():
        while not stop.wait(1):
            with suppress(OSError):
                sizes.append(disk_bytes(folder))

    threading.Thread(target=watch, daemon=True).start()
    yield sizes
    stop.set()


def timed(command, folder):
    """Time a command that writes a model to a new file, which is outside the folder."""
    with tempfile.TemporaryDirectory(dir=Path(folder).parent) as results:
        return measure(f"{command} > {results}/model.arpa")


def under_a_limit(train, arguments, folder):
    commands = {"lmtools": f"{train} --memory {arguments.memory} --temp-dir {folder}"}
    if shutil.which("lmplz") and not arguments.alone:
        commands["lmplz"] = (
            f"lmplz -o {arguments.order} -S {arguments.memory} -T {folder}/ < {arguments.text}"
        )
    for name, command in commands.items():
        with watching(folder) as sizes:
            seconds, peak = timed(command, folder)
        print(f"| {name} | {seconds:.1f} s | {peak / 1e6:,.0f} MB | {max(sizes) / 1e6:,.0f} MB |", flush=True)


def on_workers(train, arguments, folder):
    from distributed import LocalCluster

    for workers in (1, 2):
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": folder}
        with LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit="8GB", **local) as cluster:
            command = f"{train} --scheduler {cluster.scheduler_address}"
            warm_up = Path(folder, "warm-up.txt")
            subprocess.run(f"head -c 3000000 {arguments.text} > {warm_up}", shell=True, check=True)
            measure(command.replace(arguments.text, str(warm_up)))
            seconds, peak = timed(command, folder)
        print(f"| {workers} | {seconds:.1f} s | {peak / 1e6:,.0f} MB |", flush=True)


def using_a_large_model(train, arguments, folder):
    """Merge, prune and convert a model, with 16 bytes of the process's own memory for each n-gram."""
    large, small = f"{folder}/large.lmb", f"{folder}/small.lmb"
    measure(f"{train} --memory 4G --temp-dir {folder} -o {large}")
    measure(f"head -n 200000 {arguments.text} | lmtools train --smoothing kneser-ney -o {small}")
    ngrams = sum(lmtools.load(large).counts)
    print(f"{ngrams:,} n-grams")
    commands = {
        "merge": f"lmtools merge {large} {small}",
        "prune": f"lmtools prune {large} --keep 0.1",
        "convert": f"lmtools convert {large} | lmtools convert -",
    }
    for name, command in commands.items():
        command += f" --temp-dir {folder} --to lmb -o /dev/null"
        limited = measure(f"ulimit -d {16 * ngrams // 1024}; {command}")[0]
        print(f"| {name} | {limited:.1f} s | {measure(command)[0]:.1f} s without the limit |", flush=True)


WORK = {"memory": under_a_limit, "cluster": on_workers, "large": using_a_large_model}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=WORK)
    parser.add_argument("text", type=shlex.quote)
    parser.add_argument("--order", type=int, default=5)
    parser.add_argument("--memory", default="1G")
    parser.add_argument("--alone", action="store_true", help="leave lmplz out")
    arguments = parser.parse_args()
    train = f"lmtools train {arguments.text} --order {arguments.order} --smoothing kneser-ney"
    with tempfile.TemporaryDirectory() as folder:
        WORK[arguments.work](train, arguments, folder)


if __name__ == "__main__":
    main()
