"""The numbers that a tape and the compiled code agree on.

A table is an array of integers: the count of its rows, and then the rows.
"""

from enum import IntEnum

Op = IntEnum(
    "Op",
    "multiply add subtract divide negative where less less_equal equal minimum maximum absolute "
    "sign floor rint sqrt power exp expm1 log log1p sin cos tan arcsin arccos arctan2 sinh cosh "
    "tanh erf recall copy",
)
"""An instruction is an `Op`, the register of its result, and those of up to three arguments."""

IN_DATA, IN_MODEL, IN_OPTIONS = range(3)
"""Where a number of the engine lies. The first two are behind a pointer of their struct."""

LATE, EARLY, SWITCH, INERTIAL = 0, 1, 3, 5
"""What a write is: one that only the second half of a step reads, one that the first half does,
one of those into a flag, and one after which the model's constants must be computed again."""

SET, ADD, RECALL = range(3)
"""What a term of the chain rule does."""
