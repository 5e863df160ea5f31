"""The builder's routes. Every request passes access control first, and blocking work runs off the event loop."""

import asyncio
import hashlib
import mimetypes

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from devkit.agents.ui import access_control, pages
from devkit.agents.ui.actions import ACTIONS, ActionHandler
from devkit.agents.ui.application_state import AppState
from devkit.agents.ui.connections import ConnectionMonitor
from devkit.agents.ui.launch import PageAddress
from devkit.agents.ui.views import PageQuery, PageRenderer
from devkit.core.errors import UsageError, translate_error

MAX_REQUEST_BYTES = 16_000_000


def create_application(app_state: AppState, address: PageAddress) -> web.Application:
    handlers = _RequestHandlers(app_state, address)
    app = web.Application(middlewares=[handlers.check_access], client_max_size=MAX_REQUEST_BYTES)
    app.on_cleanup.append(handlers.connections.close)
    app.router.add_get("/", handlers.handle_page)
    app.router.add_get("/threads", handlers.handle_page)
    app.router.add_get("/threads/{id}", handlers.handle_page)
    app.router.add_get("/threads/{id}/{seq:[0-9]{1,9}}", handlers.handle_entry)
    app.router.add_get("/images/{id}", handlers.handle_image)
    app.router.add_get("/connect", handlers.handle_connect, allow_head=False)
    app.router.add_get(r"/assets/{name:[a-z]+\.(css|js|svg)}", handlers.handle_asset)
    app.router.add_post(f"/do/{{action:{'|'.join(ACTIONS)}}}", handlers.handle_action)
    return app


class _RequestHandlers:
    def __init__(self, app_state: AppState, address: PageAddress) -> None:
        self.app_state = app_state
        self.address = address
        self.connections = ConnectionMonitor()

    @web.middleware
    async def check_access(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        home_url = ""
        try:
            access_control.check_request(request, self.address)
            home_url = PageQuery(self.address.token).build_url()
            with self.app_state.get_checkout().context.activate():
                response = await handler(request)
        except Exception as exception:
            error = translate_error(_translate_http_error(exception))
            if home_url:
                error.message = self.app_state.get_checkout().mask(error.message)
            if "text/html" in request.headers.get("Accept", ""):
                return pages.render_error(error, home_url)
            response = web.json_response(error.json(), status=pages.get_http_status(error))
        response.headers.update(pages.SECURITY_HEADERS)
        return response

    async def handle_page(self, request: web.Request) -> web.Response:
        query, servers = _parse_query(request), self.connections.list_rows(self.app_state.get_checkout())

        def render_page() -> bytes:
            renderer = PageRenderer(self.app_state, query, *servers)
            return (
                renderer.render_editor_page()
                if request.path == "/"
                else renderer.render_threads_page(request.match_info.get("id", ""))
            )

        body = await asyncio.to_thread(render_page)
        headers = {"ETag": f'"{hashlib.sha256(body).hexdigest()[:32]}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return web.Response(status=304, headers=headers)
        return web.Response(body=body, content_type="text/html", charset="utf-8", headers=headers)

    async def handle_action(self, request: web.Request) -> web.Response:
        body_type, action = ACTIONS[request.match_info["action"]]
        body: object = msgspec.json.decode(await request.read(), type=body_type)
        result = await asyncio.to_thread(action, ActionHandler(self.app_state, _parse_query(request)), body)
        return web.json_response({"ok": True, **msgspec.to_builtins(result)})

    async def handle_connect(self, request: web.Request) -> web.Response:
        authorization_url = await self.connections.start_sign_in(
            self.app_state.get_checkout(), request.query.get("server", "")
        )
        return web.Response(status=303, headers={"Location": authorization_url})

    async def handle_entry(self, request: web.Request) -> web.Response:
        thread_id, seq = request.match_info["id"], int(request.match_info["seq"])
        if not (
            entries := await asyncio.to_thread(
                lambda: self.app_state.get_client().store.list_entries(thread_id, seq - 1)
            )
        ):
            raise web.HTTPNotFound
        return web.Response(text=entries[0].text)

    async def handle_image(self, request: web.Request) -> web.Response:
        image = await asyncio.to_thread(lambda: self.app_state.get_client().store.get_image(request.match_info["id"]))
        if not image:
            raise web.HTTPNotFound
        media_type, data = image
        return web.Response(body=data, content_type=media_type)

    async def handle_asset(self, request: web.Request) -> web.Response:
        if not (path := pages.get_asset_path(request.match_info["name"])).is_file():
            raise web.HTTPNotFound
        return web.Response(body=path.read_bytes(), content_type=mimetypes.guess_type(path)[0], charset="utf-8")


def _parse_query(request: web.Request) -> PageQuery:
    return msgspec.convert(dict(request.query), PageQuery, strict=False)


def _translate_http_error(error: Exception) -> Exception:
    if isinstance(error, web.HTTPRequestEntityTooLarge):
        return UsageError(
            "too-large", f"this is over {MAX_REQUEST_BYTES:,} bytes", "put the text in a file and name it"
        )
    if isinstance(error, web.HTTPException):
        return UsageError("not-found", "there is no such page", "open the link that `devkit agents ui` prints")
    if isinstance(error, msgspec.DecodeError | UnicodeDecodeError):
        return UsageError("bad-request", f"the request is not what the page sends: {error}", "load the page again")
    return error
