"""Carrying a belief over to another scene, with other objects of the same kinds."""

from collections.abc import Collection
from dataclasses import replace

from unmodeled._errors import InputError
from unmodeled._estimate.posterior.belief import Belief
from unmodeled._logs.log import Channel
from unmodeled._logs.roles import resolve
from unmodeled._physics.engine_parameters import EngineParameter, engine_parameters
from unmodeled._physics.program import ModelFileError
from unmodeled._physics.scene import Scene, stem
from unmodeled._simulate.check import check_program
from unmodeled._simulate.system import System


def in_scene(channel: Channel, scene: Scene) -> bool:
    """Whether the scene has what a channel belongs to."""
    if not channel.source:
        return True
    try:
        found = resolve(f"{channel.target}.{channel.part}", scene.names)
    except InputError:
        return False
    return found is not None and found.key == channel.key


def transferred(belief: Belief, old: Scene, new: Scene) -> Belief:
    """A corrected engine parameter also applies to new objects of its kind with the same value."""
    hypotheses = []
    for hypothesis in belief.hypotheses:
        heirs = _heirs(hypothesis.best, old, new)
        best = {heir: hypothesis.best[name] for heir, name in heirs.items()}
        draws = {h: hypothesis.draws[n] for h, n in heirs.items() if n in hypothesis.draws}
        hypotheses.append(
            replace(
                hypothesis, best={**hypothesis.best, **best}, draws={**hypothesis.draws, **draws}
            )
        )
    return replace(belief, hypotheses=tuple(hypotheses))


def placed(belief: Belief, old: Scene, new: Scene) -> tuple[Belief, list[str]]:
    """The first hypothesis, with only what has a place in `new`, and the names of the rest."""
    first = transferred(belief, old, new).hypotheses[0]
    channels = tuple(channel for channel in belief.channels if in_scene(channel, new))
    system, lost = System(new, first.program, channels, first.stepping), []
    for name in first.program.summaries:
        try:
            check_program(system.only(name), strict=True)
        except ModelFileError:
            lost.append(name)
    first = replace(first, program=first.program.only(first.program.summaries.keys() - {*lost}))
    own = replace(belief, hypotheses=(first,), channels=channels)
    return own, lost + _homeless(belief.hypotheses[0].best, old, new)


def _homeless(learned: Collection[str], old: Scene, new: Scene) -> list[str]:
    kept = {*engine_parameters(new), *_heirs(learned, old, new).values()}
    return [name for name in engine_parameters(old) if name in learned and name not in kept]


def left_behind(belief: Belief, old: Scene, new: System) -> list[str]:
    """A warning for what was learned and has nothing to act on in the new scene."""
    learned, warnings = belief.hypotheses[0], []
    try:
        check_program(new, strict=True)
    except ModelFileError as error:
        cause = str(error).splitlines()[0]
        warnings.append(f"--scene: a mechanism has nothing to act on. {cause}")
    if lost := _homeless(learned.best, old, new.scene):
        warnings.append(
            f"--scene: nothing there takes the learned value of {', '.join(lost)}. An object "
            "does if it has the same MJCF class, or the same name before a trailing number."
        )
    return warnings


def _heirs(learned: Collection[str], old: Scene, new: Scene) -> dict[str, str]:
    """For each parameter that only the new scene has, the learned one that stands for it."""
    before, after = engine_parameters(old), engine_parameters(new)
    single = [_likeness(old, p) for p in before.values() if not p.members]
    sources = {
        _likeness(old, parameter): name
        for name, parameter in before.items()
        if name in learned and (parameter.members or single.count(_likeness(old, parameter)) == 1)
    }
    return {
        name: sources[_likeness(new, parameter)]
        for name, parameter in after.items()
        if name not in before and not parameter.members and _likeness(new, parameter) in sources
    }


def _likeness(scene: Scene, parameter: EngineParameter) -> tuple[str, str, str, str]:
    """The same for one attribute, with one value, on objects of one kind."""
    element, _, rest = parameter.name.partition(".")
    owner, _, attribute = rest.partition(".")
    is_body = owner == scene.model.body(parameter.body).name
    kind = scene.kind(parameter.body) if is_body else stem(owner)
    return element, kind, attribute, f"{parameter.prior.value:.6g}"
