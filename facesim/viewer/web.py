"""The server. It listens on loopback, and gives a page nothing but its code until that shows the secret."""

import asyncio
import json
import secrets
import socket
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from aiohttp import BodyPartReader, WSMsgType, web
from trame_client.module import vue3
from trame_vuetify.module import v3 as vuetify

from facesim.errors import FacesimError
from facesim.viewer.app import Viewer
from facesim.viewer.session import Session

_PAGE = Path(__file__).with_name("page")
_FOLDERS = {"/page": _PAGE, "/vue": vue3.www, "/vuetify": vuetify.serve_path, "/font": vuetify.roboto_path}
# The browser is told to load nothing from any other host. Vue compiles its templates with `eval`.
_POLICY = "default-src 'self' data:; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'"
_HEADERS = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer", "Cache-Control": "no-cache"}
_ENDED, _REFUSED = 4000, 4003  # why a socket is closed, as the page knows them
_SHORTEST_FRAME, _LONGEST_FRAME = 1 / 60, 0.5  # [s]
_IDLE = 0.2  # between frames while nothing happens [s]
_RELOADING = 5.0  # how long the last page has to come back [s]
_MOST_BYTES = 4 * 10**9  # of the files that are opened at once


class Site:
    """`ticket` is exchanged for the `secret` once, so that the secret itself is on no browser's command line."""

    def __init__(self, viewer: Viewer, secret: str, ticket: str | None = None) -> None:
        self._viewer, self._secret, self._ticket = viewer, secret, ticket
        self.sessions: dict[web.WebSocketResponse, Session] = {}
        self._left_at, self._stirred = float("inf"), asyncio.Event()
        self._uploads = TemporaryDirectory(prefix="facesim-", ignore_cleanup_errors=True)

    async def serve(self, listener: socket.socket, until_left: bool = False) -> None:
        """Until it is cancelled, or with `until_left` until the last page is closed."""
        app = web.Application()
        app.add_routes([web.get("/", self._page), web.get("/socket", self._socket), web.post("/open", self._open)])
        app.add_routes([web.get("/saved/{name}", self._download), *map(web.static, _FOLDERS, _FOLDERS.values())])
        app.on_response_prepare.append(_add_headers)
        runner, reason = web.AppRunner(app, access_log=None, shutdown_timeout=1), ""
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            last = time.perf_counter()
            while self.sessions or not (until_left and last > self._left_at + _RELOADING):
                before, last = last, time.perf_counter()
                await self._tick(min(last - before, _LONGEST_FRAME))
                await asyncio.sleep(max(last + _SHORTEST_FRAME - time.perf_counter(), 0.001))
                if all(session.idle for session in self.sessions.values()):
                    self._stirred.clear()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._stirred.wait(), _IDLE)
                    last = time.perf_counter() - _SHORTEST_FRAME
        except FacesimError as error:
            reason = str(error)[:100]
            raise
        finally:
            for session in self.sessions.values():
                session.close()
            await asyncio.gather(*(page.close(code=_ENDED, message=reason.encode()) for page in self.sessions))
            await runner.cleanup()
            self._uploads.cleanup()

    async def _tick(self, dt: float) -> None:
        """A track stands still while no page is open."""
        for session in self.sessions.values():
            session.catch_up()
        grabs = (session.hand.grab for session in self.sessions.values())
        self._viewer.tick(next(filter(None, grabs), None), dt * bool(self.sessions))
        shared = self._viewer.state() if self.sessions else {}
        for page, messages in [(page, session.update(shared, dt)) for page, session in self.sessions.items()]:
            with suppress(ConnectionError):
                for message in messages:
                    await (page.send_str(message) if isinstance(message, str) else page.send_bytes(message))

    def _knows(self, request: web.Request, name: str, wanted: str) -> bool:
        return secrets.compare_digest(request.query.get(name, "").encode(errors="replace"), wanted.encode())

    def _require_secret(self, request: web.Request) -> None:
        if not self._knows(request, "secret", self._secret):
            raise web.HTTPForbidden(text="this address is out of date; open the one that facesim printed")

    async def _page(self, request: web.Request) -> web.FileResponse:
        if self._ticket and self._knows(request, "ticket", self._ticket):
            self._ticket = None
            raise web.HTTPFound(f"./?secret={self._secret}")
        return web.FileResponse(_PAGE / "index.html")

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        page = web.WebSocketResponse(timeout=1, heartbeat=60, compress=False)
        await page.prepare(request)
        if not self._knows(request, "secret", self._secret):
            await page.close(code=_REFUSED)
            return page
        session = self.sessions[page] = Session(self._viewer)
        try:
            async for message in page:
                self._stirred.set()
                if message.type is WSMsgType.TEXT:
                    session.obey(*json.loads(message.data))
                elif message.type is WSMsgType.BINARY:
                    session.feed(message.data)
        finally:
            self.sessions.pop(page).close()
            self._left_at = time.perf_counter()
        return page

    async def _open(self, request: web.Request) -> web.Response:
        self._require_secret(request)
        folder, paths = Path(mkdtemp(dir=self._uploads.name)), []
        try:
            if (request.content_length or _MOST_BYTES) >= _MOST_BYTES:
                raise FacesimError(f"the page takes up to {_MOST_BYTES // 10**9} GB; name the file to `facesim view`")
            async for part in await request.multipart():
                assert isinstance(part, BodyPartReader)
                paths.append(folder / Path(part.filename or "").name)
                with paths[-1].open("wb") as file:
                    while chunk := await part.read_chunk(1 << 20):
                        file.write(chunk)
            await self._viewer.open(paths)
        except (FacesimError, OSError) as error:
            raise web.HTTPBadRequest(text=str(error).replace(str(folder / "_")[:-1], "")) from error
        return web.Response()

    async def _download(self, request: web.Request) -> web.FileResponse:
        self._require_secret(request)
        if not (path := self._viewer.saved.get(request.match_info["name"])):
            raise web.HTTPNotFound
        return web.FileResponse(path, headers={"Content-Disposition": "attachment"})


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
