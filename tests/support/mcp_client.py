"""The official MCP client, connected to `devkit mcp` in a subprocess."""

import base64
import io
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters
from PIL import Image

from tests.support.sandbox import BIN


@asynccontextmanager
async def connect_client(app, cwd=None):
    parameters = StdioServerParameters(
        command=str(BIN / "devkit"), args=["mcp"], env=app.environment(), cwd=cwd or app.root
    )
    async with Client(parameters) as client:

        async def call_tool(tool, expect_error=False, **arguments):
            result = await client.call_tool(tool, arguments)
            text, *images = result.content
            assert result.is_error == expect_error, text.text
            return text.text, [Image.open(io.BytesIO(base64.b64decode(image.data))).size for image in images]

        yield client, call_tool
