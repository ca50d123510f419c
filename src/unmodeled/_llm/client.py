"""One request to a provider. Its own library retries rate limits, time-outs and server errors."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from unmodeled._llm.provider import Provider
from unmodeled._llm.usage import Usage
from unmodeled._tools.definition import Tool

RETRIES, SECONDS = 6, 600.0
_LONGEST_REPLY, _LONGEST_LOCAL_REPLY = 16_000, 2_000


class Client:
    def __init__(self, provider: Provider, tools: Sequence[Tool], runner: asyncio.Runner) -> None:
        self._runner, (self.library, self._model) = runner, _connect(provider)
        longest = _LONGEST_REPLY if provider.hosted else _LONGEST_LOCAL_REPLY
        self._settings: Any = {"max_tokens": longest, "cache": provider.hosted}
        self._tools = [
            ToolDefinition(
                name=t.name, description=t.about, parameters_json_schema=t.schema, strict=False
            )
            for t in tools
        ]

    def reply(self, messages: Sequence[ModelMessage], usage: Usage) -> ModelResponse:
        offered = ModelRequestParameters(function_tools=self._tools)
        response = self._runner.run(
            model_request(
                self._model,
                messages,
                model_settings=self._settings,
                model_request_parameters=offered,
            )
        )
        usage.requests += 1
        usage.input_tokens += response.usage.input_tokens
        usage.cached_tokens += response.usage.cache_read_tokens
        usage.output_tokens += response.usage.output_tokens
        spent, usage.dollars = usage.dollars, None
        if spent is not None:
            with suppress(LookupError, ValueError):
                usage.dollars = spent + float(response.cost().total_price)
        return response


@contextmanager
def connected(provider: Provider, tools: Sequence[Tool]) -> Iterator[Client]:
    with asyncio.Runner() as runner:
        client = Client(provider, tools, runner)
        try:
            yield client
        finally:
            runner.run(client.library.close())


def _connect(provider: Provider) -> tuple[Any, Model]:
    options: Any = {"api_key": provider.key or "none", "max_retries": RETRIES, "timeout": SECONDS}
    if provider.host == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        library: Any = AsyncAnthropic(**options)
        return library, AnthropicModel(
            provider.name, provider=AnthropicProvider(anthropic_client=library)
        )
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    library = AsyncOpenAI(**options, base_url=None if provider.hosted else provider.host)
    kind = OpenAIResponsesModel if provider.hosted else OpenAIChatModel
    return library, kind(provider.name, provider=OpenAIProvider(openai_client=library))
