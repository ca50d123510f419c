"""Plots of what is believed: parameters, their trade-offs, and hidden state. Each is by caption."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from unmodeled._estimate.filtering.history import History
from unmodeled._estimate.posterior.belief import Estimate
from unmodeled._physics.parameter import Parameter
from unmodeled._report.drawing import BARE, FAINT, MODEL, small, thinned, uri, with_unit
from unmodeled._report.joints import JointSummary
from unmodeled._types import Array

_MOST_PLOTS, _MOST_PAIRS, _TRADING = 6, 3, 0.7


def before_and_after(draws: Mapping[str, Array], priors: Mapping[str, Parameter]) -> dict[str, str]:
    """Each parameter's draws over its prior, both scaled to one height."""
    found = {}
    for name in [name for name in draws if name in priors and np.ptp(draws[name])][:_MOST_PLOTS]:
        prior, drawn, axes = priors[name], draws[name], small(priors[name].unit, height=1.4)
        sigmas = np.linspace(-2, 2, 61)
        values = prior.from_axis(prior.centre + prior.spread * sigmas)
        if not prior.choices:
            axes.fill_between(values, np.exp(-(sigmas**2) / 2), color=FAINT, alpha=0.3, linewidth=0)
        counts, edges = np.histogram(drawn if prior.choices else prior.to_axis(drawn), 16)
        edges = edges if prior.choices else prior.from_axis(edges)
        axes.stairs(counts / counts.max(), edges, fill=True, color=MODEL, linewidth=1.5, ec=MODEL)
        if min(values[0], drawn.min()) > 0 and values[-1] > 30 * values[0]:
            axes.set_xscale("log")
            axes.minorticks_off()
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
        found[name] = uri(axes)
    return found


def trade_offs(draws: Mapping[str, Array]) -> dict[str, str]:
    ranks = {name: values.argsort().argsort() for name, values in draws.items() if np.ptp(values)}
    pairs = {(a, b): np.corrcoef(ranks[a], ranks[b])[0, 1] for a, b in combinations(ranks, 2)}
    found = {}
    for a, b in sorted(pairs, key=lambda pair: -abs(pairs[pair]))[:_MOST_PAIRS]:
        if abs(pairs[a, b]) > _TRADING:
            axes, shown = small(a, b), thinned(np.arange(len(draws[a])))
            axes.plot(draws[a][shown], draws[b][shown], ".", color=MODEL, markersize=3, alpha=0.5)
            way = "higher" if pairs[a, b] > 0 else "lower"
            found[f"A higher {a} fits as well with a {way} {b}."] = uri(axes)
    return found


def hidden_states(histories: Sequence[History], units: Mapping[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for each in histories:
        for name, drawn in each.hidden.items():
            if len(found) < _MOST_PLOTS:
                axes = small("seconds", units[name.partition("[")[0]])
                axes.plot(each.episode.since[each.rows], drawn, color=MODEL, alpha=0.5, linewidth=1)
                found[f"{name} in {each.episode.log.name}"] = uri(axes)
    return found


def friction_curves(joints: Sequence[JointSummary]) -> dict[str, str]:
    found = {}
    for joint in joints[: 2 * _MOST_PLOTS]:
        axes = small("speed (rad/s)", "friction (N m)", height=1.8)
        axes.plot(joint.speeds, joint.friction[0], "--", color=BARE, linewidth=1.2)
        axes.plot(joint.speeds, joint.friction[1], color=MODEL, linewidth=1.5)
        found[joint.name] = uri(axes)
    return found


def narrowing(versions: Sequence[tuple[int, Mapping[str, Estimate]]]) -> dict[str, str]:
    """The 90% interval of each of the last version's parameters, by the step of each version."""
    found, last = {}, versions[-1][1]
    for name in sorted(last, key=lambda name: not last[name].identified)[:_MOST_PLOTS]:
        known = [(step, each[name]) for step, each in versions if name in each]
        steps, median, lo, hi = np.array([(s, e.median, e.lo, e.hi) for s, e in known]).T
        if len(steps) > 1 and (hi > lo).any():
            axes = small("step", height=1.8)
            axes.vlines(steps, lo, hi, color=MODEL, linewidth=4, alpha=0.4)
            axes.plot(steps, median, ".-", color=MODEL, linewidth=0.8)
            found[with_unit(name, last[name].unit)] = uri(axes)
    return found
