"""Runs on a Ray cluster, whose nodes need share no disk."""

import tempfile
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from unmodeled._api.bench.jobs import Job, Row, provenance
from unmodeled._api.bench.local import TRIES, play_here
from unmodeled._api.runs.names import located
from unmodeled._errors import InputError
from unmodeled._files import write_files


def play_on_ray(jobs: Sequence[Job], runs: Path, address: str) -> Generator[tuple[Job, Row]]:
    try:
        import ray
    except ImportError:
        raise InputError("--ray needs Ray. Install it with: pip install 'unmodeled[ray]'") from None
    try:
        ray.init(address=address, log_to_driver=False, logging_level="ERROR")
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}") from None
    try:
        remote = ray.remote(num_cpus=1, max_retries=TRIES - 1)(_play)
        found = {replace(j, world=located(j.world), agent=located(j.agent)): j for j in jobs}
        waiting = {remote.remote(there): job for there, job in found.items()}
        while waiting:
            (done,), _ = ray.wait(list(waiting))
            job = waiting.pop(done)
            try:
                row, files = ray.get(done)
            except ray.exceptions.RayError as error:
                row, files = {**job.crashed(f"Ray: {error}", 0), **provenance()}, {}
            if files:
                write_files(runs / job.name, files)
            yield job, {**row, "world": job.world, "agent": job.agent}
    finally:
        ray.shutdown()


def _play(job: Job) -> tuple[Row, dict[str, bytes]]:
    with tempfile.TemporaryDirectory() as scratch:
        ((_, row),) = play_here([job], Path(scratch), 1)
        files = (path for path in Path(scratch, job.name).glob("*") if path.is_file())
        return row, {path.name: path.read_bytes() for path in files}
