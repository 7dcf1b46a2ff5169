"""The command itself: its window under Xvfb, driven by xdotool, and its page in Chromium."""

import io
import os
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import av
import psutil
import pytest
from PIL import Image, ImageGrab
from viewing import command, share_changed
from waiting import until

import facesim
from facesim.viewer.canvas import ACCENT, PANEL

# Places in the picture at its usual size.
SLIDER_START, SLIDER_END = (26, 335), (330, 335)  # AU04, the brow lowerer
FILLED = (200, 335)
SAVE_POSE = (1010, 26)
BROWS, CHIN = (660, 340, 960, 400), (760, 670, 860, 710)


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def shows(image, place, colour):
    return max(abs(a - b) for a, b in zip(image.getpixel(place), colour, strict=False)) < 20


def assert_only_the_brows_move(before, look):
    until(lambda: shows(now := look(), FILLED, ACCENT) and share_changed(before, now, BROWS) > 0.04)
    assert share_changed(before, look(), CHIN) < 0.005


def assert_pose_is_a_frown(path):
    pose = facesim.read_track(until(lambda: path.exists() and path))
    assert (pose["corrugator_left"][0], pose["corrugator_right"][0], pose["AU12"][0]) == (1, 1, 0)


@pytest.fixture
def display():
    line = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@needs("Xvfb", "xdotool")
def test_a_slider_in_the_window_moves_the_face(display, tmp_path):
    environment = os.environ | {"DISPLAY": display}

    def xdotool(*words):
        subprocess.run(["xdotool", *map(str, words)], env=environment, check=True)

    def look():
        assert viewer.poll() is None, viewer.stderr.read()
        return ImageGrab.grab(xdisplay=display)

    with command("-o", tmp_path, env=environment) as viewer:
        before = until(lambda: shows(now := look(), (5, 5), PANEL) and now, pause=0.5)
        xdotool("mousemove", *SLIDER_START, "mousedown", 1, "mousemove", *SLIDER_END)
        assert_only_the_brows_move(before, look)
        xdotool("mouseup", 1, "mousemove", *SAVE_POSE, "click", 1)
        assert_pose_is_a_frown(tmp_path / "pose-001.csv")
        xdotool("key", "v", "key", "q")
        assert viewer.communicate() == ("", "") and viewer.returncode == 0
    with av.open(tmp_path / "recording-001.mp4") as recording:  # closing the window has finished it
        assert next(recording.decode(video=0)).width == 936


@needs("chromium")
def test_a_slider_on_the_page_moves_the_face_and_nothing_leaves_the_machine(tmp_path):
    from playwright.sync_api import sync_playwright

    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    with command("--web", "-o", tmp_path, env=environment) as viewer, sync_playwright() as playwright:
        address = viewer.stdout.readline().strip()
        assert address, viewer.stderr.read()
        listening = [c.laddr for c in psutil.Process(viewer.pid).net_connections() if c.status == psutil.CONN_LISTEN]
        assert listening == [("127.0.0.1", urlsplit(address).port)]

        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page, asked, complaints = browser.new_page(viewport={"width": 1280, "height": 800}), [], []
        page.set_default_timeout(120_000)
        page.on("request", lambda request: asked.append(request.url))
        page.on("websocket", lambda socket: asked.append(socket.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(f"Uncaught {error}"))

        with page.expect_console_message(lambda message: "uthentication" in message.text):
            page.goto(address.partition("?")[0])  # without the secret
        assert not page.locator("#viewer").count()
        complaints.clear()

        def look():
            return Image.open(io.BytesIO(page.screenshot(type="jpeg")))

        page.goto(address)
        page.wait_for_selector("#viewer[data-picture]")
        before = look()
        page.mouse.move(*SLIDER_START)
        page.mouse.down()
        page.mouse.move(*SLIDER_END, steps=3)
        assert_only_the_brows_move(before, look)
        page.mouse.up()
        page.keyboard.press("p")
        assert_pose_is_a_frown(tmp_path / "pose-001.csv")
        assert {urlsplit(url).netloc for url in asked} == {urlsplit(address).netloc}
        assert not [text for text in complaints if "Content Security Policy" in text or "Uncaught" in text]

        viewer.terminate()
        assert "Traceback" not in viewer.communicate()[1] and viewer.returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_says_what_to_do(cli):
    result = cli("view", env={name: value for name, value in os.environ.items() if name != "DISPLAY"})
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert "no display" in result.stderr and "--web" in result.stderr


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "trame", None)
    with pytest.raises(facesim.FacesimError, match=r"\[web\]"):
        facesim.view(web=True)
