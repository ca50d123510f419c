"""Tokens and dollars."""

from dataclasses import dataclass


@dataclass
class Usage:
    """`input_tokens` include the `cached_tokens`. `dollars` is None if a price is not known."""

    requests: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __str__(self) -> str:
        cost = "at an unknown price" if self.dollars is None else f"about ${self.dollars:.2f}"
        return (
            f"{self.requests} requests, {self.input_tokens:,} tokens in ({self.cached_tokens:,} "
            f"cached) and {self.output_tokens:,} out, {cost}"
        )
