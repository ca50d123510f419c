"""The third model: `unmodeled.learn` on logs of the toy, with no scene and no given feature."""

import tempfile
from pathlib import Path

import numpy as np

import unmodeled

MOVES = ("move_x", "move_y")
READINGS = ("puck.x", "puck.y", "pusher.x", "pusher.y")
NOISE = 0.001


def write_logs(folder, paths, moves):
    """One row a step, each with the move that follows it. NaN stands for "not measured"."""
    folder.mkdir(parents=True, exist_ok=True)
    files, header = [], ",".join(["time", *MOVES, *READINGS])
    for number, (path, made) in enumerate(zip(paths, moves, strict=True), 1):
        table = np.column_stack([np.arange(len(path)), np.vstack([made, [0, 0]]), path])
        files.append(folder / f"{number:02}.csv")
        np.savetxt(files[-1], table, fmt="%.6f", delimiter=",", header=header, comments="")
    return files


def learn_model(episodes, folder, rng):
    noisy = episodes.paths + rng.normal(0, NOISE, episodes.paths.shape)
    logs = write_logs(folder / "logs", noisy, episodes.moves)
    return unmodeled.learn(logs, inputs=MOVES, out=folder / "model", force=True)


def as_world(model):
    """The model's median forecast, from logs that measure only their first row."""

    def world(starts, moves):
        paths = np.full((len(starts), moves.shape[1] + 1, 4), np.nan)
        paths[:, 0] = starts
        with tempfile.TemporaryDirectory() as scratch:
            made = model.predict(write_logs(Path(scratch), paths, moves), after=0).forecasts
        return np.array([np.column_stack([f.median[name] for name in READINGS]) for f in made])

    return world


def plan_moves(model, start, target, steps):
    """Moves from the model's own planner, and the chance that it gives them."""
    goal = f"hypot(puck.x - {target[0]}, puck.y - {target[1]}) < 0.02"
    with tempfile.TemporaryDirectory() as scratch:
        (log,) = write_logs(Path(scratch), [np.array([start, start])], np.zeros((1, 1, 2)))
        plan = model.plan(log, goal=goal, horizon=steps)
    rows = np.searchsorted(plan.time - plan.time[0], np.arange(steps) + 0.5) - 1
    return np.column_stack([plan.inputs[name][rows] for name in MOVES]), plan.success
