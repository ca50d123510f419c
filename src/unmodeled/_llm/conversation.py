"""The loop: the model asks for tools and is given their results, until the work is over."""

import json
import re
import time
from dataclasses import asdict

from pydantic_ai import exceptions
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from unmodeled._errors import InputError
from unmodeled._llm.client import Client, connected
from unmodeled._llm.provider import Listener, Provider
from unmodeled._llm.usage import Usage
from unmodeled._tools.definition import Result, ToolRegistry

CONTEXT = 120_000
"""Tokens at which a conversation is begun afresh, unless the server says that fewer fit."""
_RECALLED, _LONGEST_RESULT, _LONGEST_RECALL = 6, 12_000, 1_500
_MOST_SILENCES, _MOST_FAILURES, _MOST_REPEATS, _MOST_REQUESTS = 3, 10, 12, 500
_REPORT_EVERY = 10
_TOO_LONG = re.compile(r"context.{0,20}(size|length|window)|prompt is too long", re.IGNORECASE)
_NUDGE = "Go on by calling a tool. The work ends only through its last tool."
_CUT_OFF = (
    "Your reply was cut off at the token limit, so its last part was not carried out. Say less "
    "before a call, and make a long file shorter."
)
_SOON = "Your memory will soon be cleared. Put what you need into `note` now."


def converse(provider: Provider, tools: ToolRegistry, usage: Usage, listener: Listener) -> str:
    with connected(
        provider, [t for t in tools.tools if provider.hosted or t.name != "plot"]
    ) as client:
        stopped = _Conversation(provider, client, tools, usage, listener).run()
    listener("usage", f"{usage}.")
    if stopped:
        tools.record(stopped=stopped)
    return stopped


class _Conversation:
    def __init__(
        self,
        provider: Provider,
        client: Client,
        tools: ToolRegistry,
        usage: Usage,
        listener: Listener,
    ) -> None:
        self._provider, self._client, self._tools = provider, client, tools
        self._usage, self._listener, self._context = usage, listener, float(CONTEXT)
        self._recent: list[str] = []
        self._silences = self._failures = self._repeats = 0
        self._began = time.monotonic()
        self._begin(0)

    def _begin(self, recalled: int) -> None:
        """Forget all but the journal and the last few calls."""
        recent = (
            ["Your last calls were:", *self._recent[-recalled:]]
            if recalled and self._recent
            else []
        )
        text = "\n\n".join([self._tools.briefing(), *recent])
        self._tools.record(prompt=self._tools.prompt, briefing=text)
        self._messages: list[ModelMessage] = [self._request([UserPromptPart(text)])]
        self._recalled, self._warned = recalled if recent else 0, False

    def _request(self, parts: list[ModelRequestPart]) -> ModelRequest:
        return ModelRequest(parts, instructions=self._tools.prompt)

    def run(self) -> str:
        for _ in range(_MOST_REQUESTS):
            if self._tools.finished:
                return ""
            if why := self._limit() or self._turn():
                return why
        return (
            ""
            if self._tools.finished
            else f"It has made {_MOST_REQUESTS} requests without finishing."
        )

    def _limit(self) -> str:
        provider, usage = self._provider, self._usage
        if time.monotonic() - self._began >= provider.seconds:
            return f"It has run for {provider.seconds:g} s, which is its time limit."
        if usage.tokens >= provider.max_tokens:
            return (
                f"It has used {usage.tokens:,} tokens, and --max-tokens is {provider.max_tokens:,}."
            )
        if usage.dollars is None and provider.max_cost < float("inf"):
            return "Its price is not known, so --max-cost cannot be kept. Use --max-tokens."
        if (usage.dollars or 0) >= provider.max_cost:
            return f"It has cost ${usage.dollars:.2f}, and --max-cost is {provider.max_cost:g}."
        if self._silences > _MOST_SILENCES:
            return f"The model gave {self._silences} replies in a row with no call of a tool."
        if self._failures >= _MOST_FAILURES:
            return f"The model's last {self._failures} calls all failed."
        if self._repeats >= _MOST_REPEATS:
            return f"The model made one call {self._repeats + 1} times in a row, to no effect."
        return ""

    def _turn(self) -> str:
        try:
            response = self._client.reply(self._messages, self._usage)
        except (exceptions.ModelAPIError, exceptions.UnexpectedModelBehavior) as error:
            return self._after(error)
        self._tools.record(said=response.text or "", usage=asdict(self._usage))
        if said := (response.text or "").strip():
            self._listener("thought", said[:_LONGEST_RECALL])
        if not self._usage.requests % _REPORT_EVERY:
            self._listener("usage", f"So far {self._usage}.")
        parts = self._results(response)
        size = response.usage.input_tokens + response.usage.output_tokens
        if size > self._context and self._warned:
            self._begin(_RECALLED)
            return ""
        if size > 0.8 * self._context and not self._warned:
            parts, self._warned = [*parts, UserPromptPart(_SOON)], True
        self._messages += [*[response] * bool(response.parts), self._request(parts)]
        return ""

    def _after(self, error: Exception) -> str:
        """Why to stop, unless it is worth going on."""
        said = self._provider.without_keys(" ".join(str(error).split()))[:500]
        self._tools.record(error=said)
        if isinstance(error, exceptions.ModelContextWindowExceededError) or _TOO_LONG.search(said):
            replies = [m for m in self._messages if isinstance(m, ModelResponse)]
            if not (replies or self._recalled):
                return "The task alone does not fit in the model's context. Give it a larger one."
            if replies:
                self._context = max(0.8 * replies[-1].usage.input_tokens, 0.1 * self._context)
            self._begin(_RECALLED if replies else self._recalled // 2)
            return ""
        if isinstance(error, exceptions.UnexpectedModelBehavior):
            self._silences += 1
            return ""
        unknown = exceptions.ModelAuthenticationError | exceptions.ModelNotFoundError
        if not self._usage.requests and isinstance(
            error, unknown | exceptions.ModelConnectionError
        ):
            raise InputError(
                f"--llm: {said} Check the key, the address and the model's name."
            ) from None
        return f"The provider failed, even on retries: {said}"

    def _results(self, response: ModelResponse) -> list[ModelRequestPart]:
        # Arguments that were cut off may still parse, and half a plan must not be carried out.
        cut_off = response.parts[-1:] if response.finish_reason == "length" else []
        self._silences = 0 if response.tool_calls else self._silences + 1
        returns, pictures = list[ModelRequestPart](), list[ModelRequestPart]()
        for call in response.tool_calls:
            result = self._call(call, cut_off=any(call is part for part in cut_off))
            text = result.text[:_LONGEST_RESULT] + "\n[cut short]" * (
                len(result.text) > _LONGEST_RESULT
            )
            text = f"Error: {text}" if result.failed else text
            returns.append(ToolReturnPart(call.tool_name, text, call.tool_call_id))
            if result.picture and self._provider.hosted:
                pictures.append(
                    UserPromptPart([BinaryContent(result.picture, media_type="image/png")])
                )
            line = f"{call.tool_name} {json.dumps(call.args_as_dict())}\n{text}"[:_LONGEST_RECALL]
            self._repeats = self._repeats + 1 if self._recent[-1:] == [line] else 0
            self._failures = self._failures + 1 if result.failed else 0
            self._recent = [*self._recent[-_RECALLED:], line]
        nudge = _CUT_OFF if response.finish_reason == "length" else _NUDGE
        return [*returns, *pictures] or [UserPromptPart(nudge)]

    def _call(self, call: ToolCallPart, *, cut_off: bool) -> Result:
        if cut_off:
            self._tools.record(tool=call.tool_name, cut_off=str(call.args)[:_LONGEST_RECALL])
            call.args = {}
            return Result(_CUT_OFF, failed=True)
        try:
            arguments = call.args_as_dict(raise_if_invalid=True)
        except (ValueError, AssertionError):
            self._tools.record(tool=call.tool_name, malformed=str(call.args)[:_LONGEST_RECALL])
            call.args = {}  # Some servers refuse a past that they cannot parse.
            return Result(
                "The arguments were not one JSON object. Call the tool again.", failed=True
            )
        return self._tools.call(call.tool_name, arguments)
