"""Runs on this machine, each in a process of its own so that a crash loses nothing else."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Generator, Sequence
from dataclasses import asdict
from pathlib import Path

from unmodeled._api.bench.jobs import Job, Row, provenance

TRIES = 3


def play_here(jobs: Sequence[Job], runs: Path, workers: int) -> Generator[tuple[Job, Row]]:
    """In the order that they end. Each run's folder is made in `runs`."""
    waiting, tries = deque(jobs), Counter[Job]()
    busy: dict[Job, tuple[subprocess.Popen[bytes], float]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        try:
            while waiting or busy:
                while waiting and len(busy) < workers:
                    job = waiting.popleft()
                    busy[job] = _begun(job, runs, Path(scratch, job.name)), time.monotonic()
                    tries[job] += 1
                time.sleep(0.05)
                for job, (process, began) in list(busy.items()):
                    running, seconds = process.poll() is None, time.monotonic() - began
                    if running and seconds < (job.timeout or math.inf):
                        continue
                    _end(busy.pop(job)[0])
                    row = Path(scratch, job.name)
                    if process.returncode == 0 and row.exists():
                        yield job, json.loads(row.read_text())
                    elif running:
                        yield job, {**job.stopped(seconds), **provenance()}
                    elif tries[job] < TRIES:
                        waiting.append(job)
                    else:
                        cause = f"its process died {TRIES} times, with status {process.returncode}"
                        yield job, {**job.crashed(cause, seconds), **provenance()}
        finally:
            for process, _ in busy.values():
                _end(process)


def _begun(job: Job, runs: Path, row: Path) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "unmodeled._api.bench.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        bufsize=0,
        env={**os.environ, "UNMODELED_THREADS": "1"},
        start_new_session=True,
    )
    assert process.stdin
    order = {"job": asdict(job), "out": str(runs / job.name), "row": str(row)}
    process.stdin.write(json.dumps(order).encode() + b"\n")
    return process


def _end(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    process.communicate()
