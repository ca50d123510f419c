"""What the user has settled about one job of learning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from unmodeled._discover.grammar.structure import Structure
from unmodeled._estimate.fitting.stepping import SteppingOptions
from unmodeled._physics.program import Program
from unmodeled._simulate.system import Stepping


@dataclass(frozen=True)
class Method:
    """`fix` holds parameters at a value, or with None at the one that they have.

    `free` adds some of the engine's. A refit begins at `guess`, such as the last best fit.
    `priors` has ranges that hold nine tenths of some parameters' priors.
    With `wary`, one log that disagrees with all the others is left out.
    A search goes on from the `structures` that one of fewer logs chose, with the `guess` it left.
    Logs may be learned from in parts, and those are by the name of the `part`.
    `stepping` is the one to begin with, from which the evidence may depart within the `wishes`.
    """

    start_from: Program = field(default_factory=Program.from_source)
    search: bool = True
    fix: Mapping[str, float | None] = field(default_factory=dict)
    free: tuple[str, ...] = ()
    guess: Mapping[str, float] = field(default_factory=dict)
    wary: bool = False
    stepping: Stepping | None = None
    wishes: SteppingOptions = field(default_factory=SteppingOptions)
    priors: Mapping[str, Sequence[float]] = field(default_factory=dict)
    structures: Mapping[str, Structure] = field(default_factory=dict)
    part: str = ""
