"""Slopes of a rollout in many directions, for about the cost of a few rollouts."""

from collections.abc import Iterator

import mujoco
import numpy as np

from unmodeled._simulate.compiled.loop import CompiledLoop
from unmodeled._simulate.compiled.native import Struct
from unmodeled._simulate.compiled.tangent_kernel import TANGENT
from unmodeled._simulate.compiled.tape import place_row, table
from unmodeled._simulate.course import Course
from unmodeled._simulate.engine import Engine
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.system import System
from unmodeled._types import Array


def can_linearise(system: System) -> bool:
    """Whether all the state that differences pass through is one that the chain rule follows."""
    model = system.scene.model
    unseen = model.nhistory or model.nplugin or model.nplastic or model.flex_ipc.any()
    return not (unseen or system.keeps("welds", "changes"))


def engine_probes(system: System, model_directions: int) -> int:
    """About how many steps it takes to linearise one step of the engine."""
    model, trace = system.scene.model, system.trace
    effects = len(trace.effects.forces) + len(trace.effects.inputs) if trace else 0
    return (1 + 2 * model.nv + model.na + effects + model_directions) * bool(model.nv)


def carry_differences(sim: Simulator, course: Course, block: int) -> None:
    """As `Simulator.run`. Of those that follow one series, all but the first are linearised."""
    loop, engine = sim.loop(course.channels, tangents=True), sim.engine
    (firsts,) = np.nonzero(np.diff(course.follows, prepend=-1))
    fields = {name: engine.batch.expand(name) for name in engine.batch.expanded()}
    fields = {name: rows for name, rows in fields.items() if rows.dtype == float}
    ends, records = [*firsts[1:], sim.size], []
    for first, end in zip(firsts, ends, strict=True):
        records.append(_tangent(loop, course, slice(first, end), fields, block))
    loop.runs["tangent"][firsts] = [record.address for record in records]
    stop = np.full(sim.size, -1)
    stop[firsts] = course.stop[firsts]
    steps = loop.run(course, 0, stop)
    changed = len({name for name, values in engine.values.items() if np.ptp(values)})
    sim.engine_steps += steps + steps * engine_probes(sim.system, changed) // block
    engine.failed[...] = np.repeat(sim.failed[firsts], np.subtract(ends, firsts))


def _tangent(
    loop: CompiledLoop, course: Course, sims: slice, fields: dict[str, Array], block: int
) -> Struct:
    tape, engine, model = loop.tape, loop.engine, loop.engine.model
    width, states = sims.stop - sims.start - 1, 2 * model.nv + model.na
    tangents = _differences(loop.registers[sims, : tape.size + 1])
    tangents[: len(loop.variables)] = _differences(np.transpose(loop.variables)[sims])
    edits = np.concatenate([np.zeros((0, 5), np.int64), *_edits(engine, sims, fields)])
    edits = edits[np.argsort(edits[:, 0], kind="stable")]
    changing, firsts = np.unique(edits[:, 0], return_index=True)
    causes = np.pad(_engine_differences(engine, sims), ((0, tape.terms["effects"][0]), (0, 0)))
    feedback = course.feedback
    nudges = np.zeros((len(feedback.coordinates.active) if feedback else 0, width))
    if feedback and feedback.nudges.size:
        nudges = _differences(feedback.nudges[sims])
    rings = [np.zeros((length, width)) for length in tape.delays.values()]
    probed = model.nq + model.nv + model.na + tape.terms["loads"][0]
    record = Struct(
        TANGENT,
        **tape.terms,
        changing=changing,
        spans=np.append(firsts, len(edits)),
        edits=table(edits[:, 1:]),
        kept=course.differences if feedback and feedback.keeps_states else 0,
        nudges=nudges,
        directions=width,
        model_directions=len(changing),
        block=block,
        register_count=tape.size,
        output_stride=course.offsets[sims.start + 1] - course.offsets[sims.start],
        history=np.zeros((block, tape.size)),
        records=np.zeros(block, np.int64),
        tangents=tangents,
        causes=causes,
        rings=np.array([ring.ctypes.data for ring in rings], np.int64),
        jacobian=np.zeros((states + tape.terms["loads"][0], len(causes) + len(changing))),
        product=np.zeros(states * max(width, 1)),
        saved=np.zeros(engine.batch.rows.shape[1]),
        nominal=np.zeros(probed),
        probe=np.zeros(probed),
        corrected=np.zeros(len(nudges) + 1),
    )
    record.keep(rings)
    return record


def _differences(rows: Array) -> Array:
    """(numbers, directions): how each simulation after the first differs from it."""
    others = rows[1:]
    # A bound of infinity, which is the same in all, differs by nothing.
    change = np.subtract(others, rows[0], out=np.zeros(others.shape), where=others != rows[0])
    return np.ascontiguousarray(change.T)


def _engine_differences(engine: Engine, sims: slice) -> Array:
    qpos, moved = engine.state["qpos"][sims], np.zeros((sims.stop - sims.start, engine.model.nv))
    for pose, change in zip(qpos[1:], moved[1:], strict=True):
        mujoco.mj_differentiatePos(engine.model, change, 1.0, qpos[0], pose)
    return _differences(np.hstack([moved, engine.state["qvel"][sims], engine.state["act"][sims]]))


def _edits(engine: Engine, sims: slice, fields: dict[str, Array]) -> Iterator[Array]:
    """Each number of the model that a direction changes: the direction, the place and the bits."""
    for name, rows in fields.items():
        first, others = rows[sims.start], rows[sims.start + 1 : sims.stop]
        directions, indices = np.nonzero(others != first)
        if len(indices):
            place = place_row(engine.model, engine.scene, (name, 0))
            places = place + np.outer(indices, [0, 0, first.itemsize])
            yield np.column_stack([directions, places, others[directions, indices].view(np.int64)])
