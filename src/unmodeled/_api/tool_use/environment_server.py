"""The true world's side of a run through tools. It makes only the moves that the player named."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from unmodeled._agent.experience import Experience
from unmodeled._arm.calls import Call
from unmodeled._errors import InputError
from unmodeled._task.experience import Observation, Outcome
from unmodeled._task.world import Watcher, World


class EnvironmentServer:
    """It makes `moves` again, and adds each new one. `allowed` has the calls that may come next."""

    def __init__(self, world: World, moves: list[dict[str, Any]]) -> None:
        self.world, self.experience, self.allowed = world, Experience(), list[Call]()
        self._moves, earlier = moves, moves.copy()
        moves.clear()
        self.experience.keep(world.episode())
        for move in earlier:
            if "call" not in move:
                self.begin_again(next_level=move["next_level"])
                continue
            skill, objects, arguments = move["call"].values()
            call, end = Call(skill, tuple(objects), tuple(arguments)), move["stopped_at"]
            self._act(call, move["poses"], lambda now, end=end: now.step == end)  # type: ignore[misc]

    def begin_again(self, *, next_level: bool) -> None:
        self.world.next_level() if next_level else self.world.reset()
        self._moves.append({"next_level": next_level})
        self.experience.keep(self.world.episode())

    def answer(self, what: str, arguments: list[Any], converse: Callable[[Any], list[Any]]) -> Any:
        """A question from the contained process."""
        if what in ("describe", "observe", "episode", "progress"):
            return getattr(self.world, what)()
        if what != "act" or not self.allowed:
            raise InputError("A model may not act in the world.")
        return self._act(
            self.allowed.pop(0), dict(arguments[0]), lambda now: converse(now) == [True]
        )

    def _act(self, call: Call, poses: Mapping[str, Sequence[float]], watch: Watcher) -> Outcome:
        move: dict[str, Any] = {"call": asdict(call), "poses": poses, "stopped_at": None}
        before = self.world.observe().step

        def noted(now: Observation) -> bool:
            move["stopped_at"] = now.step  # A watcher that fails stops the skill too.
            if not (stop := bool(watch(now))):
                move["stopped_at"] = None
            return stop

        try:
            return self.world.act(call, poses, noted)
        finally:
            if self.world.observe().step > before:
                self._moves.append(move)
                self.experience.keep(self.world.episode())
