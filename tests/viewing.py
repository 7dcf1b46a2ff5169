"""What the viewer's tests share: one server, one browser, and the means to work the page."""

import asyncio
import io
import os
import shutil
import socket
import threading
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from waiting import PATIENCE, until

from facesim.physics.reduction import bundled_model
from facesim.rendering.gl import require_gl
from facesim.viewer.tissue import LiveTissue

FIREFOX = os.environ.get("FACESIM_BROWSER") == "firefox"
SIZE = {"width": 1000, "height": 660}
only_chromium = pytest.mark.skipif(FIREFOX, reason="only Chromium's own protocol can do this")
expect.set_options(timeout=400 * PATIENCE)


@contextmanager
def launched(camera=None):
    """Chromium, or Firefox if FACESIM_BROWSER says so. Chromium's camera shows the MJPEG file `camera`."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox") if FIREFOX else shutil.which("chromium")):
        pytest.skip("the browser is not installed")
    with sync_playwright() as playwright:
        if FIREFOX:
            fake = {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=program, firefox_user_prefs=fake)
        else:
            fake = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
            fake += [f"--use-file-for-fake-video-capture={camera}"]
            yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", *fake])


def new_page(browser, viewport=SIZE, **options):
    """Half as many pixels each way are enough, and quicker."""
    return browser.new_page(viewport=viewport, device_scale_factor=0.5, **options)


class Server:
    """The viewer in a thread of this process, so that tests can look at the face itself."""

    def __init__(self, face, folder):
        require_gl()
        bundled_model()
        self.face, self.folder, self.site = face, folder, None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"http://127.0.0.1:{self._listener.getsockname()[1]}/?secret=right"
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))
        self._thread.start()
        until(lambda: self.site or not self._thread.is_alive(), 0.05)

    async def _serve(self):
        from facesim.viewer.app import Viewer
        from facesim.viewer.web import Site

        (tissue := LiveTissue(self.face)).load_model()
        self._task, self.viewer = asyncio.current_task(), Viewer(tissue, self.folder)
        self.site = Site(self.viewer, "right")
        with suppress(asyncio.CancelledError):
            await self.site.serve(self._listener)
        self.viewer.close()

    def call(self, function):
        """Between two frames."""

        async def called():
            result = function()
            return await result if asyncio.iscoroutine(result) else result

        return asyncio.run_coroutine_threadsafe(called(), self._task.get_loop()).result(PATIENCE)

    def close(self):
        self._task.get_loop().call_soon_threadsafe(self._task.cancel)
        self._thread.join()

    def moved(self, landmark):
        """How far the skin there is from rest [mm], (3,)."""
        head = self.face.head
        vertex = np.linalg.norm(head.vertices - head.landmarks[landmark], axis=1).argmin()
        return 1000 * (self.viewer.stage.tissue.vertices[vertex] - head.vertices[vertex])

    def shares(self, points):
        """Where the first page sees points of the head, as shares of its stage."""
        camera = next(iter(self.site.sessions.values())).viewport.camera
        return self.call(lambda: camera.project(points)[:, :2] / camera.size)


class Page:
    """A page as its user finds things on it: by their roles and names."""

    def __init__(self, page, address):
        self.page, self.mouse, self.keys, self.stage = page, page.mouse, page.keyboard, page.locator(".stage")
        self.asked, self.complaints = [], []
        page.set_default_timeout(400 * PATIENCE)
        page.on("request", lambda request: self.asked.append(request.url))
        page.on("console", lambda message: message.type == "error" and self.complaints.append(message.text))
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.goto(address)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, *names):
        for name in names:
            self.button(name).click()

    def slider(self, name):
        return self.page.locator(f"[type=range][name={name}]")

    def number(self, name):
        return self.page.locator(f".level:has([name={name}]) .number")

    def note(self, name):
        return self.page.locator(f".level:has([name={name}]) .note")

    def labelled(self, label):
        return self.page.get_by_label(label, exact=True)

    def enter(self, field, text):
        field.fill(str(text))
        field.press("Enter")

    def shows(self, **numbers):
        self.heard()
        for name, text in numbers.items():
            expect(self.number(name)).to_have_value(text)

    def says(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def open(self, *paths):
        with self.page.expect_response("**/open?*"):
            self.page.locator("[type=file]").set_input_files(paths)

    def go_to(self, frame):
        self.enter(self.labelled("Frame"), frame)
        self.heard()

    def heard(self):
        """Wait until the page shows the answer to all that it has sent."""
        self.page.locator(".viewer[data-waiting=false]").wait_for(state="attached")

    def still(self):
        expect(self.stage).to_have_attribute("aria-busy", "false")

    def within(self, element, across, down=0.5):
        element.scroll_into_view_if_needed()
        box = element.bounding_box()
        return np.array([box["x"] + across * box["width"], box["y"] + down * box["height"]])

    def drag(self, start, end, release=True):
        self.mouse.move(*start)
        self.mouse.down()
        self.mouse.move(*end, steps=3)
        if release:
            self.mouse.up()

    def picture(self, pane=".stage"):
        """What its canvas holds, as RGB."""
        code = "canvas => { const copy = new OffscreenCanvas(canvas.width, canvas.height);"
        code += "copy.getContext('2d').drawImage(canvas, 0, 0);"
        code += "return copy.convertToBlob({type: 'image/jpeg'}).then(b => b.bytes()).then(b => b.join()) }"
        data = bytes(map(int, self.page.locator(f"{pane} canvas").evaluate(code).split(",")))
        return np.asarray(Image.open(io.BytesIO(data)), int)


def colour_at(picture, shares):
    x, y = (shares * picture.shape[1::-1]).astype(int)
    return picture[y - 2 : y + 3, x - 2 : x + 3].mean(axis=(0, 1))


def share_changed(before, after):
    """The share of the pixels that differ clearly between two pictures."""
    return (np.abs(after - before).max(axis=2) > 45).mean()
