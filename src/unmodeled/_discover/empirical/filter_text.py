"""The text of an empirical filter in the model file."""

from collections.abc import Iterator

import numpy as np

from unmodeled._discover.codegen.identifiers import listed, literal, number
from unmodeled._discover.codegen.source import class_text
from unmodeled._discover.empirical.modal import ModalModel
from unmodeled._discover.empirical.records import Scales, of_role
from unmodeled._discover.empirical.training import Trained
from unmodeled._types import Array

_SPREAD, _DIGITS = 0.02, 7
"""Only the outputs' weights are parameters. Many sets of the others act alike."""


def state_names(model: ModalModel) -> list[str]:
    return [*_lags(model), *(name + part for name in _modes(model) for part in ("", "_rate"))]


def filter_text(name: str, fit: Trained, scales: Scales) -> str:
    model = fit.model
    counts = {"lag": model.lags, "resonance": len(_modes(model)), "smooth bend": model.units}
    parts = listed([f"{n} {word}{'s' * (n > 1)}" for word, n in counts.items() if n])
    seen = [
        f"{c.name} from {s.low:.4g} to {s.high:.4g} {c.unit}".strip() for c, s in scales.items()
    ]
    paragraphs = (
        f"Empirical filter for {listed([c.name for c in of_role(scales, 'reading')])}: {parts}.",
        f"No short formula forecast as well. The logs had {listed(seen)}, "
        "and it is untested beyond that.",
    )
    declared = [*_parameters(model), *_states(fit)]
    return class_text(name, paragraphs, declared, list(_step(model, scales)))


def _lags(model: ModalModel) -> list[str]:
    return [f"lag{i + 1}" for i in range(model.lags)]


def _modes(model: ModalModel) -> list[str]:
    return [f"mode{i + 1}" for i in range((model.order - model.lags) // 2)]


def _parameters(model: ModalModel) -> Iterator[str]:
    def size(name: str, value: float, unit: str) -> str:
        return f'{name} = Param({number(value, _DIGITS)}, low=0, unit="{unit}")'

    def weights(values: Array) -> str:
        return f"[{', '.join(number(x, _DIGITS) for x in values)}]"

    rates = np.exp(model.poles.clip(-100, 100))
    for i, name in enumerate(state_names(model)):
        if i < model.lags:
            yield size(f"{name}_time_constant", 1 / rates[i], "s")
        elif name in _modes(model):
            yield size(f"{name}_frequency", rates[i + 1], "rad/s")
            yield size(f"{name}_decay", rates[i], "1/s")
        yield f"{name}_target = {weights(model.targets[i])}"
    for i, row in enumerate(model.outputs, 1):
        yield f"output{i} = Param({weights(row)}, spread={_SPREAD})"
    if model.units:
        yield f"bends = [{', '.join(map(weights, model.bends))}]"


def _states(fit: Trained) -> Iterator[str]:
    for name, mean, spread in zip(state_names(fit.model), *fit.usual_start(), strict=True):
        yield f"{name} = Hidden({number(mean)}, spread={number(spread, 2)})"


def _step(model: ModalModel, scales: Scales) -> Iterator[str]:
    inputs = (
        f"(sim.input({literal(c.name)}) - {scales[c].middle}) / {scales[c].size}"
        for c in of_role(scales, "input")
    )
    yield f"states = [{', '.join(f'self.{name}' for name in state_names(model))}]"
    yield f"sources = [{', '.join([*inputs, '1'])}]"
    if model.units:
        yield "sources += [np.tanh(sim.weighted(bend, states + sources)) for bend in self.bends]"
    for i, channel in enumerate(of_role(scales, "reading"), 1):
        middle, size, *_ = scales[channel]
        shown = f"{middle} + {size} * sim.weighted(self.output{i}, states + sources)"
        yield f"sim.reading({literal(channel.name)}).report({shown})"
    for lag in (f"self.{name}" for name in _lags(model)):
        target = f"sim.weighted({lag}_target, sources)"
        yield f"{lag} = sim.lag({lag}, {target}, {lag}_time_constant)"
    for mode in (f"self.{name}" for name in _modes(model)):
        targets, state = f"({mode}_target, {mode}_rate_target)", f"{mode}, {mode}_rate"
        yield f"toward = [sim.weighted(each, sources) for each in {targets}]"
        yield f"{state} = sim.ring(({state}), toward, {mode}_frequency, {mode}_decay)"
