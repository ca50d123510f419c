"""Bringing the model into line with the logs: refit, and search when the residuals stay high."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from statistics import median

from unmodeled._agent.results import CLOSE, Residual, Version
from unmodeled._agent.toolbox import Toolbox
from unmodeled._discover.manipulation_logs import NothingHappenedError

_TRIES_OF_A_LINE, _A_CHANGE, _A_GLANCE = 3, 5.0, 15
"""The last is in steps, which are not worth a refit."""
_A_GOOD_PART = 0.25
_MOTION = ""
_SEARCHES_APART = 2.0
_WORSE = 1.25
"""By how much residuals must grow for another search."""


class Reviser:
    """It remembers the last model that explained its logs, and how near searches came to each."""

    def __init__(self, tools: Toolbox) -> None:
        self._tools, self._steps, self._failures = tools, 0, 0
        self._searched: dict[str, Residual] = {}
        self._proven: Version | None = None
        self._in_vain, self._next_search = Counter[str](), 0.0

    def revise(self, *, surprised: bool, soon: bool = True) -> None:
        """If there are new rows. Where the model was not `surprised`, a refit may be enough.

        Unless that is wanted `soon`, it waits until the rows have grown by a good part.
        """
        tools = self._tools
        few = 0 if surprised else _A_GLANCE if soon else _A_GOOD_PART * self._steps
        if tools.logs() and tools.progress().steps > self._steps + few:
            self._steps = tools.progress().steps
            with suppress(NothingHappenedError):
                self._revise(surprised)

    def _revise(self, surprised: bool) -> None:
        tools, before = self._tools, self._tools.model()
        if before.mechanisms and before.explained:
            self._proven = before
        if not before.refittable:
            progress = tools.progress()
            due = tools.limit.work > self._next_search
            wanted = due if progress.levels[progress.level].solved else surprised or due
            if wanted and not tools.limit.is_nearly_up:
                self._searched = {r.log: r for r in self._search().residuals}
            return
        if self._searched and tools.limit.is_nearly_up:
            tools.fit()
            return
        # A search begins with a refit too, so where one is likely it is not put off.
        if self._searched and (not surprised or self._in_vain or not before.mechanisms):
            residuals = tools.fit().residuals
            # What a search has left as it was waits until twice as many logs miss it, or until
            # one more does and as much work has gone on other things as a few searches take.
            due = tools.limit.work > self._next_search
            enough = self._in_vain + (Counter(self._in_vain.keys()) if due else self._in_vain)
            waiting = enough - self._missed(residuals)
            sizes = (
                (r, channel, size) for r in residuals for channel, size in r.by_channel.items()
            )
            if all(
                self._topic(channel) in waiting or size < self._tolerance(r.log, channel, before)
                for r, channel, size in sizes
            ):
                return
        best = self._search()
        if self._proven and self._suggests_a_change(best):
            best, self._proven = self._after_a_change(self._proven) or best, None
        # A law that a few logs suggested may stand in the way of the right one.
        missed = any(newest.sigmas > _A_CHANGE for newest in best.residuals[-1:])
        failed = bool(before.mechanisms) and (missed or not _mostly_fits(best))
        self._failures = (self._failures + 1) * failed
        stuck = failed and best.mechanisms == before.mechanisms and not _mostly_fits(best)
        if (stuck or self._failures % _TRIES_OF_A_LINE == 1) and not tools.limit.is_nearly_up:
            best = min(best, tools.fit(search=True, afresh=True), key=lambda v: v.misfit)
        residuals = tools.adopt(best.number).residuals
        self._searched = {r.log: r for r in residuals}
        self._in_vain = self._missed(residuals * (best.mechanisms == before.mechanisms))

    def _search(self) -> Version:
        limit = self._tools.limit
        began, best = limit.work, self._tools.fit(search=True)
        self._next_search = limit.work + _SEARCHES_APART * (limit.work - began)
        return best

    def reconsider(self, tolerance: float = 1.0) -> bool:
        """Search afresh, and harder. Whether it found another, within this factor of the misfit."""
        tools, before = self._tools, self._tools.model()
        if tools.limit.is_nearly_up or not (self._searched and before.refittable):
            return False
        new = tools.fit(search=True, afresh=True, effort=1.0)
        found = new.mechanisms != before.mechanisms and new.misfit < tolerance * before.misfit
        residuals = tools.adopt((new if found else before).number).residuals
        self._searched = {r.log: r for r in residuals}
        return found

    def _topic(self, channel: str) -> str:
        """The motion of all things is searched as one."""
        level = self._tools.describe()
        return _MOTION if level.cell and channel not in level.readings else channel

    def _missed(self, residuals: Sequence[Residual]) -> Counter[str]:
        """By topic, how many logs it misses."""
        each = (
            {self._topic(c) for c, size in r.by_channel.items() if size > CLOSE} for r in residuals
        )
        return Counter(chain(*each))

    def _tolerance(self, log: str, channel: str, model: Version) -> float:
        """A good model may miss a new log as it usually does, and a proven one as it ever has."""
        progress, topic = self._tools.progress(), self._topic(channel)
        sizes = {
            name: max((x for c, x in r.by_channel.items() if self._topic(c) == topic), default=1.0)
            for name, r in self._searched.items()
        }
        if progress.levels[progress.level].solved:
            # Things that strike each other leave misses that no search removes.
            strike = topic == _MOTION and len(self._tools.describe().things) > 1
            return max(_A_CHANGE if strike else CLOSE, _WORSE * max(sizes.values()))
        return max(CLOSE, _WORSE * sizes.get(log, median(sizes.values()) * _mostly_fits(model)))

    def _suggests_a_change(self, best: Version) -> bool:
        """A flag's law rests on a few events, so one that it misses is no such sign."""
        flags = {c.name for c in self._tools.evidence.data(list(self._tools.logs())).flags}
        sizes = (each for r in best.residuals for each in r.by_channel.items())
        return any(size > _A_CHANGE and channel not in flags for channel, size in sizes)

    def _after_a_change(self, before: Version) -> Version | None:
        """If no one model fits this level and earlier ones, the world may have changed."""
        tools, logs = self._tools, self._tools.logs()
        newest = [name for name, level in logs.items() if level == tools.describe().name]
        older = [name for name in logs if name not in newest]
        if not (older and newest) or {r.log for r in before.residuals} < {*older}:
            return None
        tools.adopt(before.number)
        if not (alone := tools.fit(search=True, logs=newest)).explained:
            return None
        tools.say("No one model explains this level and the earlier ones, so things have changed.")
        tools.set_aside(older)
        return alone


def _mostly_fits(version: Version) -> bool:
    return 3 * sum(not each.explained for each in version.residuals) < len(version.residuals)
