"""Keeps an app's service worker from answering `/__dev`, which would make a sign-in do nothing."""

from collections.abc import AsyncIterator
from pathlib import Path

from aiohttp import StreamReader
from aiohttp.http import RawResponseMessage

from devkit.proxy.document import Headers, decode_body, list_content_codings, remove_body_headers
from devkit.proxy.redirects import RedirectRewriter

# Appended, so that a "use strict" directive and the worker's source map still apply.
_BYPASS_SCRIPT = b"\n;" + Path(__file__).with_suffix(".js").read_bytes()


class ServiceWorkerScript:
    """The response to a request with `Service-Worker: script`, which browsers send for a worker's main script."""

    def rewrite_response(
        self, message: RawResponseMessage, body_prefix: bytes, body: StreamReader, redirects: RedirectRewriter
    ) -> tuple[Headers, AsyncIterator[bytes] | None]:
        headers = list(message.raw_headers)
        content_type = message.headers.get("Content-Type", "").lower()
        chunks = decode_body(body, list_content_codings(message))
        if message.code != 200 or "script" not in content_type or chunks is None:
            return headers, None
        return remove_body_headers(headers), _append_bypass_script(chunks)


async def _append_bypass_script(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        yield chunk
    yield _BYPASS_SCRIPT
