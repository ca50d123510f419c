"""Which language model, and how much of it. This checks the options before any work is done."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from unmodeled._errors import InputError, require
from unmodeled._sandbox.sandbox import require_confinement

Listener = Callable[[Literal["thought", "usage"], str], None]
_KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
_SECONDS = 4 * 3600.0
_KEY_OF_A_SERVER = "UNMODELED_LLM_KEY"
_ADDRESS = re.compile(r"(https?://(?:\[[^\]]*\]|[^/:]+)(?::\d+)?(?:/[^:]*)?):(.+)")


@dataclass(frozen=True)
class Provider:
    """`host` is anthropic, openai, or the address of a server that speaks OpenAI's format."""

    host: str
    name: str
    key: str = field(repr=False)
    max_tokens: float = math.inf
    max_cost: float = math.inf
    seconds: float = _SECONDS

    @property
    def hosted(self) -> bool:
        return self.host in _KEYS

    def without_keys(self, text: str) -> str:
        """A server may quote a key in an error."""
        return text.replace(self.key, "[key]") if len(self.key) > 7 else text


def provider_of(
    llm: str | None, max_tokens: int | None, max_cost: float | None, seconds: float | None = None
) -> Provider | None:
    for flag, limit in (("--max-tokens", max_tokens), ("--max-cost", max_cost)):
        if limit is not None and not (llm and limit > 0):
            raise InputError(f"{flag} needs --llm, and a number above 0.")
    if llm is None:
        return None
    host, _, name = llm.partition(":")
    if found := _ADDRESS.fullmatch(llm):
        host, name = found.groups()
    if re.search(r"://[^/]*@|\?", llm):
        raise InputError(f"--llm may hold no password or query. Put a key in {_KEY_OF_A_SERVER}.")
    if not name or not (found or host in _KEYS) or re.fullmatch(r"\d+(/.*)?", name):
        raise InputError(
            f"--llm {llm} names no model. Write anthropic:NAME, openai:NAME, or a server's address "
            "and then :NAME, as in http://localhost:8080/v1:NAME."
        )
    require_confinement()
    require("llm", "--llm", "pydantic_ai", "anthropic", "openai")
    key = os.environ.get(_KEYS.get(host, _KEY_OF_A_SERVER), "").strip()
    if not (key or found):
        raise InputError(f"--llm {llm} needs a key. Set {_KEYS[host]}.")
    return Provider(
        host, name, key, max_tokens or math.inf, max_cost or math.inf, seconds or _SECONDS
    )
