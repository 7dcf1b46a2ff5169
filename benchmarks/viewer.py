"""How soon the viewer opens, and its frame rate while it is dragged, in Chromium with no GPU on the same machine.

    python benchmarks/viewer.py [CLIP]

Run it with nothing else going on. A frame is a new picture of the face on the page. With a clip, playing is timed too.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
import psutil
from playwright.sync_api import Browser, Page, sync_playwright

SECONDS = 5
SWEEP = 2  # seconds for the pointer to go there and back
NOTE_FRAMES = """
window.drawn = [];
const paint = ImageBitmapRenderingContext.prototype.transferFromImageBitmap;
ImageBitmapRenderingContext.prototype.transferFromImageBitmap = function (picture) {
    if (this.canvas.closest(".stage")) drawn.push(performance.now());
    paint.call(this, picture);
};
"""


@contextmanager
def opened(browser: Browser) -> Iterator[tuple[Page, float]]:
    """The page, and the seconds from the start of the command to its first picture. The browser is running already."""
    page, start = browser.new_page(viewport={"width": 1280, "height": 800}), time.perf_counter()
    page.add_init_script(NOTE_FRAMES)
    page.set_default_timeout(300_000)
    command = [sys.executable, "-m", "facesim", "view", "--web"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as viewer:
        try:
            page.goto(viewer.stdout.readline())
            page.wait_for_function("() => drawn.length")
            yield page, time.perf_counter() - start
        finally:
            page.close()
            viewer.terminate()


def processor_time() -> np.ndarray:
    """Of the viewer, its solver and the browser so far [s]."""
    times = np.zeros(3)
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            words = " ".join(process.cmdline())
            times += sum(process.cpu_times()[:2]) * np.array([word in words for word in (" view ", "loky", "chromium")])
    return times


def rate(page: Page, work: Callable[[], object]) -> str:
    page.evaluate("drawn.length = 0")
    before = processor_time()
    work()
    gaps = np.diff(page.evaluate("drawn"))
    costs = "viewer {:.0f}, solver {:.0f}, browser {:.0f}".format(*1000 * (processor_time() - before) / len(gaps))
    return (
        f"{1000 / gaps.mean():5.1f} frames/s, 95% within {np.percentile(gaps, 95):3.0f} ms; ms of CPU a frame: {costs}"
    )


def drag(page: Page, selector: str, start: tuple[float, float], end: tuple[float, float]) -> str:
    """Between two places, as shares of an element, at a mouse's 60 moves a second."""
    page.wait_for_selector(".stage[aria-busy=false]")
    page.locator(selector).scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    first, last = np.array([start, end]) * (box["width"], box["height"]) + (box["x"], box["y"])

    def sweep() -> None:
        begun = time.perf_counter()
        while (moment := time.perf_counter() - begun) < SECONDS:
            page.mouse.move(*first + (1 - abs(2 * (moment / SWEEP % 1) - 1)) * (last - first))
            time.sleep(max(begun + moment + 1 / 60 - time.perf_counter(), 0))

    page.mouse.move(*first)
    page.mouse.down()
    result = rate(page, sweep)
    page.mouse.up()
    return result


def frame_rates(page: Page) -> None:
    def click(*names: str) -> None:
        for name in names:
            page.get_by_role("button", name=name, exact=True).click()

    for looks in ("Skin", "Natural"), ("Skin", "Strain"), ("Muscle", "Natural"):
        click(*looks)
        print(f"{', '.join(['slider', *looks]).lower():28}{drag(page, '[name=AU12]', (0.03, 0.5), (0.97, 0.5))}")
    click("Skin", "Reset")
    print(f"{'pulling the cheek':28}{drag(page, '.stage', (0.6, 0.62), (0.655, 0.59))}")
    if clip := sys.argv[1:]:
        page.locator("[type=file]").set_input_files(clip)
        page.get_by_text("Save track").wait_for()
        print(f"{'playing':28}{rate(page, lambda: time.sleep(SECONDS))}")


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        with opened(browser) as (page, _):  # this one fills the caches
            frame_rates(page)
        openings = []
        for _ in range(3):
            with opened(browser) as (_, seconds):
                openings.append(seconds)
        print(f"{'opening':28}{np.median(openings):5.1f} s")
