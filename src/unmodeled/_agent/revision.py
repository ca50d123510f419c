"""Bringing the model into line with the logs: refit, and search when the residuals stay high."""

from contextlib import suppress

from unmodeled._agent.results import Version
from unmodeled._agent.toolbox import Toolbox
from unmodeled._discover.in_parts import NothingHappenedError
from unmodeled._physics.program import Program

_CLOSE, _WORSE = 1.8, 1.25
"""Residuals that need no search, in units of noise, and how much worse they must get for another."""


class Reviser:
    """It remembers what was last fitted, and how near the last search came."""

    def __init__(self, tools: Toolbox) -> None:
        self._tools, self._steps, self._searched = tools, 0, 0.0

    def revise(self, *, insist: bool = False) -> None:
        """To `insist` is to search even if the last search did no better than the refit does."""
        tools = self._tools
        if tools.logs() and tools.progress().steps > self._steps:
            self._steps = tools.progress().steps
            with suppress(NothingHappenedError):
                self._revise(_CLOSE if insist else max(_CLOSE, _WORSE * self._searched))

    def _revise(self, enough: float) -> None:
        tools, before = self._tools, self._tools.model()
        # A search begins with a fit of the engine's values, and stops there if that is enough.
        tried = [tools.fit()] if before.mechanisms else []
        if tried and tried[0].worst < enough:
            return
        tried.append(tools.fit(search=True))
        best = min(tried, key=_misfit)
        if not best.explained and before.mechanisms and before.explained:
            best = self._after_a_change(before) or best
        self._searched = tools.adopt(best.number).worst

    def _after_a_change(self, before: Version) -> Version | None:
        """If no one model fits this level and earlier ones, the world may have changed."""
        tools, logs = self._tools, self._tools.logs()
        newest = [name for name, level in logs.items() if level == tools.describe().name]
        older = [name for name in logs if name not in newest]
        if not (older and newest) or {r.log for r in before.residuals} < {*older}:
            return None
        tools.adopt(before.number)
        written, alone = tools.models.written, tools.fit(logs=newest)
        if not alone.explained:
            # A few new rows cannot teach again all that was known, so the search adds to that.
            tools.adopt(before.number)
            tools.models.written = Program.from_source(before.source)
            alone = tools.fit(search=True, logs=newest)
        if not alone.explained:
            tools.models.written = written
            return None
        tools.say("No one model explains this level and the earlier ones, so things have changed.")
        tools.set_aside(older)
        return alone


def _misfit(version: Version) -> float:
    return sum(residual.sigmas for residual in version.residuals)
