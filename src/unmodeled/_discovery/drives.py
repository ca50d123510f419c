"""The usual faults of a robot with many driven joints, fitted all at once and then thinned out.

One at a time they hide each other: damping passes for friction, and inertia for a late encoder.
"""

from collections.abc import Collection

import numpy as np

from unmodeled._discovery import sensors
from unmodeled._discovery.grammar.faults import Late
from unmodeled._discovery.grammar.term import Sketch
from unmodeled._discovery.judge import Judge
from unmodeled._inference.calibrate import Setup
from unmodeled._inference.linear import Linearised, Steps
from unmodeled._inference.problem import Fit

_FEWEST_JOINTS = 4
_FIRST_DELAY, _FIRST_FRICTION = 0.02, 1.0
"""In seconds, and as the acceleration that it takes from a joint."""
_NATS_TO_STAY, _NATS_A_ROW, _LEAST_CUT = 8.0, 0.08, 3.0
_LEAST_SHARE, _WIDEST_SHARE = 0.05, 2.0


def try_the_usual_faults(judge: Judge) -> bool:
    """Whether masses, dampings, dry frictions, gains and one delay explain most of the error."""
    setup, before = judge.setup, judge.best
    channels = [channel for channel in setup.data.measured if channel.source == "joint"]
    joints = dict.fromkeys(channel.target for channel in channels)
    if min(len(joints), setup.data.scenes[0].model.nu) < _FEWEST_JOINTS or before.white:
        return False
    values = {name: setup.engine[name].prior.value for name in setup.doubted()}
    for name, known in setup.adjustable.items():
        if name.startswith("actuator."):
            values[name] = known.prior.value
        elif name in (f"joint.{joint}.frictionloss" for joint in joints):
            values[name] = known.prior.value or _FIRST_FRICTION * known.prior.size
    seconds = round(max(episode.log.seconds for episode in setup.data.episodes), 3)
    late = Late(tuple(channel.name for channel in channels), "", seconds)
    sketches = {sensors.TOPIC: sensors.with_fault(Sketch(), late, _FIRST_DELAY)}
    standing, judge.standing = judge.standing, {}
    setup.budget.say("fitting the joints' friction, gains and delay")
    if every := judge.sketch_out(sketches, values):
        every = judge.fitted(every)
        if every.fit.misfit.beyond_noise < before.fit.misfit.beyond_noise / _LEAST_CUT:
            fewer = judge.sketch_out(every.sketches, _needed(setup, every.fit, values), again=True)
            judge.hear(fewer or every)
    if judge.best is before:
        judge.standing = standing
        return False
    judge.standing = judge.corrections
    sensors.without_faults(judge)
    return True


def _needed(setup: Setup, fit: Fit, suspects: Collection[str]) -> dict[str, float]:
    """Put back the scene's values one by one, cheapest first, with the others making up for it.

    Dynamics are nearly linear in these values, so each is moved by shares of its fitted size.
    """
    names, found = [p.name for p in fit.problem.free], fit.values
    curvature, gradient = Linearised(fit, Steps.first(fit)).information()
    spread = np.linalg.inv(curvature + np.eye(len(names)) / _WIDEST_SHARE**2)
    shares = 1 - spread @ gradient
    left = {i: setup.engine[n].prior.value / found[n] for i, n in enumerate(names) if n in suspects}
    # A long log would vouch for a value that only makes up for the simulation's own slight errors.
    enough = max(_NATS_TO_STAY, _NATS_A_ROW * float(fit.misfit.counts.max()))
    while left:
        costs = {i: (shares[i] - given) ** 2 / spread[i, i] / 2 for i, given in left.items()}
        if costs[i := min(costs, key=costs.__getitem__)] > enough:
            break
        along = spread[:, i] / spread[i, i]
        shares = shares - along * (shares[i] - left.pop(i))
        spread = spread - np.outer(along, spread[i])
    return {names[i]: found[names[i]] * max(float(shares[i]), _LEAST_SHARE) for i in left}
