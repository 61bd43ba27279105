"""The server: on loopback, behind a random token, and for its own page only."""

import secrets
import socket
import threading
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from limpet.core.errors import LimpetError
from limpet.run.workbench import Workbench
from limpet.web.api import Api

LOOPBACK = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def serve(bench: Workbench, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the page's address; port 0 is any free one."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise LimpetError(f"Port {port} cannot be used ({error}); give another with --port, or none.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port, token = listener.getsockname()[1], secrets.token_urlsafe(18)
    page = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app = Starlette(
        routes=[Mount(f"/{token}", routes=[*Api(bench).routes(), page])], exception_handlers={LimpetError: _refusal}
    )
    config = uvicorn.Config(
        _guarded(app, port, token), log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=2
    )
    threading.Thread(target=bench.count_frames, daemon=True).start()
    announce(f"http://{LOOPBACK}:{port}/{token}/")
    try:
        uvicorn.Server(config).run([listener])
    finally:
        bench.stop()


def _refusal(_: Request, error: Exception) -> Response:
    return JSONResponse({"error": str(error)}, 400)


def _guarded(app: ASGIApp, port: int, token: str) -> ASGIApp:
    """Another Host is a rebound DNS name, and another Origin is another site's script."""
    hosts = {f"{name}:{port}" for name in (LOOPBACK, "localhost")}

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        headers, given = Headers(scope=scope), scope["path"].removeprefix("/").partition("/")[0]
        host = headers.get("host")
        own = host in hosts and headers.get("origin") in (None, f"http://{host}")
        allowed = own and secrets.compare_digest(given.encode(errors="replace"), token.encode())
        refusal = PlainTextResponse("Open the address that limpet view printed.", 403)
        await (app if allowed else refusal)(scope, receive, send_with_headers)

    return guard
