"""The chapter's five pictures. `results` maps each model's name to its `Result`."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from .scores import NUDGE, START, TARGET, effect_map, miss
from .toy import PUCK, PUSHER, RADIUS, nearness, ramp, truth

INK, FAINT = "#22272e", "#9aa3ad"
COLOURS = {"naive ridge": "#8250df", "contact ridge": "#d9730d", "unmodeled": "#1f6feb"}


def _panels(count, width, height):
    figure = Figure(figsize=(width, height), layout="constrained")
    panels = figure.subplots(1, count, sharex=True, sharey=True, squeeze=False)[0]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def switch_and_ramp():
    figure, (axes,) = _panels(1, 6, 3.4)
    separation = np.linspace(0, 0.6, 601)
    axes.plot(separation, separation < RADIUS, color=INK, label="true switch, after the move")
    feature = {"color": COLOURS["contact ridge"], "label": "contact feature, before it"}
    axes.plot(separation, ramp(separation), **feature)
    axes.set(xlabel="pusher to puck", ylabel="weight", title="A ramp stands in for a switch")
    axes.legend(frameon=False, loc="upper right", fontsize=8)
    return figure


def rarity(episodes):
    figure, (axes,) = _panels(1, 6, 3.4)
    near = nearness(episodes.transitions().starts)
    axes.hist(near, bins=np.linspace(0, 1, 41), color=COLOURS["contact ridge"], log=True)
    axes.axvline(0.1, color=INK, linestyle=":")
    title = f"{(near > 0.1).sum()} of {len(near):,} transitions have a feature above 0.1"
    axes.set(xlabel="contact feature", ylabel="transitions", title=title)
    return figure


def error_by_step(results):
    figure, (axes,) = _panels(1, 6, 3.4)
    for name, result in results.items():
        steps = 1 + np.arange(len(result.by_step))
        axes.plot(steps, result.by_step, ".-", color=COLOURS[name], label=name)
    axes.set(xlabel="steps ahead", ylabel="mean RMSE", title="Open-loop error")
    axes.legend(frameon=False)
    return figure


def paths(results):
    figure, panels = _panels(len(results), 10, 3.0)
    for axes, (name, result) in zip(panels, results.items(), strict=True):
        predicted, replayed = result.push.predicted, result.push.replayed
        axes.plot(*predicted[PUSHER].T, ".-", color=FAINT, linewidth=1, label="pusher, predicted")
        axes.plot(
            *predicted[PUCK].T, "o-", color=COLOURS[name], label="puck, predicted (in colour)"
        )
        axes.plot(*replayed[PUCK].T, ".--", color=INK, linewidth=1, label="puck, replayed")
        axes.plot(*START[PUSHER], "s", color=FAINT)
        axes.plot(*TARGET, "*", color="#1a7f37", markersize=13, label="target")
        title = f"{name}\npredicts a miss of {miss(predicted):.3f}, misses by {miss(replayed):.3f}"
        axes.set_title(title, fontsize=10)
        axes.set_aspect("equal")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def effects(results):
    maps = {"truth": effect_map(truth)} | {name: each.effects for name, each in results.items()}
    figure, panels = _panels(len(maps), 10, 3.1)
    for axes, (name, (places, shifts)) in zip(panels, maps.items(), strict=True):
        axes.add_patch(Circle((0, 0), RADIUS, fill=False, color=FAINT, linestyle=":"))
        colour = COLOURS.get(name, INK)
        axes.quiver(*places.T, *shifts.T, color=colour, angles="xy", scale_units="xy", scale=1)
        axes.set(title=name, aspect="equal", xlim=(-0.45, 0.45), ylim=(-0.45, 0.45))
    figure.suptitle(f"The puck's shift, to scale, if a pusher here moves {NUDGE[0]} to the right")
    return figure


def draw_all(folder, episodes, results):
    figures = {
        "switch-and-ramp": switch_and_ramp(),
        "rarity": rarity(episodes),
        "error-by-step": error_by_step(results),
        "paths": paths(results),
        "effects": effects(results),
    }
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png", dpi=90)
