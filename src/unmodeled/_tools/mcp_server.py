"""A registry's tools over the Model Context Protocol, on standard input and output."""

import base64
from typing import Any

import anyio
import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from unmodeled._tools.definition import ToolRegistry


def serve(registry: ToolRegistry) -> None:
    """Until the client leaves. Calls run one at a time, since there is one world."""
    anyio.run(_serve, registry)


async def _serve(registry: ToolRegistry) -> None:
    one_at_a_time = anyio.CapacityLimiter(1)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(name=t.name, description=t.about, input_schema=t.schema)
            for t in registry.tools
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, params: Any) -> types.CallToolResult:
        result = await anyio.to_thread.run_sync(
            registry.call, params.name, params.arguments or {}, limiter=one_at_a_time
        )
        content: list[Any] = [types.TextContent(text=result.text)]
        if result.picture:
            picture = base64.b64encode(result.picture).decode()
            content.append(types.ImageContent(data=picture, mime_type="image/png"))
        return types.CallToolResult(content=content, is_error=result.failed)

    server: Server[Any] = Server(
        "unmodeled", instructions=registry.prompt, on_list_tools=list_tools, on_call_tool=call_tool
    )
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
