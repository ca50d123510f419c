"""What an agent has to work with. Each baseline is the whole method less something."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ablation:
    """Without `models` it learns no simulator, and without `scene` it is given none.

    Without `mechanisms` only the engine's values are fitted. Without `fitting` values stay as
    their writer left them. Without `doubt` every draw is the best fit. `truth` gives it the
    world's own model. Without `outline` it plans as if no level had one.
    """

    models: bool = True
    scene: bool = True
    mechanisms: bool = True
    fitting: bool = True
    doubt: bool = True
    truth: bool = False
    outline: bool = True


EVERYTHING = Ablation()
