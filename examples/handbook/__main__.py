"""Run the comparison from the checkout's root: python -m examples.handbook [FOLDER]."""

import sys
from pathlib import Path

import numpy as np

from .chapter import PLAN_STEPS, Chapter
from .learned import as_world, learn_model, plan_moves
from .play import by_the_puck, play
from .plots import draw_all
from .ridge import contact_features, fit_ridge
from .scores import START, TARGET, miss
from .toy import truth

OUR_EPISODES, OUR_STEPS = 20, 15
ROWS = {
    "One-step RMSE": lambda result: result.one_step,
    "  of the puck alone": lambda result: result.one_step_of_puck,
    "Mean 15-step RMSE": lambda result: result.rollout,
    "Shooting: predicted miss": lambda result: miss(result.push.predicted),
    "Shooting: replayed miss": lambda result: miss(result.push.replayed),
}


def print_table(results):
    print(" " * 24, *(f"{name:>15}" for name in results))
    for label, figure in ROWS.items():
        print(f"{label:24}", *(f"{figure(result):15.4f}" for result in results.values()))


def main(chapter, folder):
    rng = np.random.default_rng(1)
    ours = play(rng, by_the_puck, OUR_EPISODES, OUR_STEPS)
    print(f"Learning from {OUR_EPISODES * OUR_STEPS} transitions near the puck.", flush=True)
    model = learn_model(ours, folder, rng)
    for name, found in model.parameters.items():
        print(f"  {name} = {found.median:.4f} ({found.lo:.4f} to {found.hi:.4f})")

    print("Scoring each model.", flush=True)
    worlds = chapter.ridge_models() | {"unmodeled": as_world(model)}
    results = {name: chapter.examine(world) for name, world in worlds.items()}
    # The chapter's better model on our episodes, to tell the worth of the data from the method's.
    control = chapter.examine(fit_ridge(contact_features, ours))
    print_table(results | {"ridge, our data": control})

    moves, chance = plan_moves(model, START, TARGET, PLAN_STEPS)
    missed = miss(truth(START[None], moves[None])[0])
    print(f"With `plan` in place of shooting: a chance of {chance:.0%}, a miss of {missed:.4f}.")
    draw_all(folder, chapter.episodes, results)
    print(f"The pictures and the model are in {folder}.")
    return results, missed


if __name__ == "__main__":
    main(Chapter.draw(), Path(sys.argv[1] if len(sys.argv) > 1 else "demo-output/handbook"))
