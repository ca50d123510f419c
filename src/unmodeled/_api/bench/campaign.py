"""Playing the runs that a folder does not yet hold."""

import json
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import product
from pathlib import Path

from unmodeled._agent.registry import AGENTS
from unmodeled._api.bench.cluster import play_on_ray
from unmodeled._api.bench.jobs import FORMAT, Job, Row, code_version, read_row
from unmodeled._api.bench.local import play_here
from unmodeled._api.bench.results import Bench
from unmodeled._api.common import PathLike, check_seconds, names
from unmodeled._api.runs.names import check_playable_by_llm, find_agent, find_world
from unmodeled._api.runs.user_file import blaming, names_a_file
from unmodeled._errors import InputError, choices
from unmodeled._files import check_folder, exclusively, write_files
from unmodeled._llm.provider import provider_of
from unmodeled._report.bench_page import bench_page
from unmodeled._simulate.cores import thread_count
from unmodeled._worlds.registry import BENCHMARK

_RESULTS, _RUNS, _TABLE, _PAGE = "results", "runs", "results.csv", "report.html"


def bench(
    out: PathLike,
    *,
    worlds: Iterable[str] = (),
    agents: Iterable[str] = (),
    seeds: Iterable[int] = range(5),
    llm: str | None = None,
    against: str | None = None,
    ray: str | None = None,
    timeout: float | None = None,
    finished: Callable[[Row], None] | None = None,
) -> Bench:
    """Play every agent in every world on every seed, less the runs that `out` already has.

    The defaults are the benchmark's worlds and every built-in agent. `ray` is a cluster's address.
    A run fails after `timeout` seconds. `finished` hears of each run as it is saved.
    """
    check_seconds("--timeout", timeout)
    folder, jobs = Path(out), _jobs(names(worlds), names(agents), list(seeds), llm, timeout)
    versions = _versions(jobs)
    entrants = list(dict.fromkeys(job.entrant for job in jobs))
    if against is not None and against not in entrants:
        raise InputError(
            f"--against {against} does not play. {choices(against, entrants, 'agents')}"
        )
    check_folder(folder)
    if not (folder / _RESULTS).is_dir() and any(
        (folder / n).exists() for n in (_TABLE, _PAGE, _RUNS)
    ):
        raise InputError(f"{folder} holds something other than a benchmark. Change --out.")
    with exclusively(folder):
        (folder / _RESULTS).mkdir(exist_ok=True)
        files = {job: folder / _RESULTS / f"{job.name}.json" for job in jobs}
        kept = (job for job in jobs if files[job].exists())
        saved = {job: read_row(files[job], versions[job], timeout) for job in kept}
        rows = {job: row for job, row in saved.items() if row}
        left, runs = [job for job in jobs if job not in rows], folder.absolute() / _RUNS
        played = (
            play_on_ray(left, runs, ray) if ray and left else play_here(left, runs, thread_count())
        )
        with closing(played):
            for job, row in played:
                rows[job] = {"format": FORMAT, **row, **versions[job]}
                write_files(folder / _RESULTS, {files[job].name: json.dumps(rows[job]).encode()})
                if finished:
                    finished(rows[job])
        result = Bench([rows[job] for job in jobs], against or Job("", "empiric", 0, llm).entrant)
        write_files(folder, {_TABLE: result.to_csv().encode(), _PAGE: bench_page(result).encode()})
    return result


def _versions(jobs: list[Job]) -> dict[Job, Row]:
    """A user's world is drawn once, so that its mistakes are not recorded as an agent's."""
    worlds, agents = dict.fromkeys(j.world for j in jobs), dict.fromkeys(j.agent for j in jobs)
    for world in filter(names_a_file, worlds):
        with blaming(world):
            find_world(world).tasks(jobs[0].seed)
    places = {name: {"world_version": code_version(name)} for name in worlds}
    own = {name: {"agent_version": code_version(name)} for name in filter(names_a_file, agents)}
    return {job: places[job.world] | own.get(job.agent, {}) for job in jobs}


def _jobs(
    worlds: Iterable[str],
    agents: Iterable[str],
    seeds: list[int],
    llm: str | None,
    timeout: float | None,
) -> list[Job]:
    """Seeds come outermost, so that a benchmark that is cut short has some of everything."""
    worlds = list(worlds or BENCHMARK)
    agents = list(agents) or (["empiric"] if llm else list(AGENTS))
    for agent in agents:
        check_playable_by_llm(agent) if provider_of(llm, None, None) else find_agent(agent)
    if not seeds or min(seeds) < 0:
        raise InputError("Give one seed or more, each a whole number from 0 up.")
    jobs = (Job(w, a, s, llm, timeout) for s, w, a in product(seeds, worlds, agents))
    return list(dict.fromkeys(jobs))
