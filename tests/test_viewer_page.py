"""The viewer in a real browser, worked by mouse, keyboard and touch."""

import os
import re
import subprocess
import sys
from urllib.parse import urlsplit

import av
import numpy as np
import psutil
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect
from short_clips import FPS, smile_frames, write_clip
from viewing import FIREFOX, Page, Server, colour_at, launched, new_page, only_chromium, share_changed
from waiting import until

import facesim
from facesim import facs
from facesim.viewer.controls import POSE, Controls
from facesim.viewer.sources import Source

pytestmark = pytest.mark.filterwarnings("ignore:.*(no face was found|using face 0)")
LEFT_CORNER, RIGHT_CORNER, LEFT_CHEEK, LEFT_FOREHEAD, CHIN, NOSE = 291, 61, 425, 337, 200, 1


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with (camera := tmp_path_factory.mktemp("camera") / "smile.mjpeg").open("wb") as file:
        for frame in smile_frames():
            for _ in range(4):
                Image.fromarray(frame).save(file, "JPEG", quality=90)
    with launched(camera) as browser:
        yield browser


@pytest.fixture(scope="module")
def server(browser, face, tmp_path_factory):
    server = Server(face, tmp_path_factory.mktemp("saved"))
    yield server
    server.close()


@pytest.fixture(scope="module")
def shared(browser, server):
    return Page(new_page(browser), server.address)


@pytest.fixture
def page(shared, server, tmp_path):
    """At rest. Whatever a test does, the page must not complain or ask another host for anything."""

    def start_afresh():
        server.viewer.show(np.zeros(len(POSE)))
        vars(server.viewer.controls).update(vars(Controls()))
        for session in server.site.sessions.values():
            session.viewport.camera.reset()
            session.saver.folder = server.viewer.folder = tmp_path

    server.call(start_afresh)
    shared.page.evaluate("document.activeElement.blur(); document.querySelector('.v-snackbar button')?.click()")
    shared.mouse.move(0, 0)
    expect(shared.button("Undo")).to_be_disabled()
    shared.shows(AU01="0.00")
    yield shared
    complaints, shared.complaints = shared.complaints, []
    assert not [text for text in complaints if "status of 400" not in text]
    assert {urlsplit(url).netloc for url in shared.asked} - {""} == {urlsplit(server.address).netloc}


@pytest.fixture
def measured(tmp_path):
    """A track and its clip, whose frames get lighter. Face 0 smiles more in each; its mouth is hidden in frames 4
    and 5, and it is lost in 2. Face 1 raises its brows."""
    frames, status = np.arange(8), np.array(["tracked"] * 8)
    status[2], status[4:6] = "lost", "partial"
    low = np.isin(facs.ACTUATORS, [name for name in facs.ACTUATORS if not name.startswith(("front", "corr", "proc"))])
    sd = np.where((status == "partial")[:, None] & low, 0.3, 0.04)
    first = np.where((status == "lost")[:, None], np.nan, facs.activations_of({"AU12": frames / 10}))
    second = facs.activations_of({"AU01": np.full(8, 0.6)})
    columns = {f"{name}_sd": np.append(own, np.full(8, 0.04)) for name, own in zip(facs.ACTUATORS, sd.T, strict=True)}
    columns |= {"frame": np.tile(frames, 2), "face": np.repeat([0, 1], 8), "status": np.append(status, ["tracked"] * 8)}
    columns |= {
        f"hidden_{part}": (columns["status"] == "partial") * 1.0 for part in ("mouth_left", "mouth_right", "chin_left")
    }
    track = facesim.Track.from_activations(np.tile(frames / FPS, 2), np.vstack([first, second]), **columns)
    track.rows(np.argsort(track.time, kind="stable")).save(tmp_path / "take.csv")
    write_clip(tmp_path / "take.mp4", [np.full((48, 64, 3), 30 * k, np.uint8) for k in frames])
    return tmp_path / "take.csv", tmp_path / "take.mp4"


def on_face(page, server, landmark):
    return page.within(page.stage, *server.shares(server.face.head.landmarks[[landmark]])[0])


def colour_of(page, server, landmark):
    return colour_at(page.picture(), server.shares(server.face.head.landmarks[[landmark]])[0])


def assert_accessible(page):
    found = Axe().run(page.page).response["violations"]
    assert not [(one["id"], node["html"], node["failureSummary"]) for one in found for node in one["nodes"]]


def test_a_number_is_typed_a_name_sets_nothing_and_all_can_be_undone(page):
    page.number("AU01").click()
    page.keys.type("0.35\n")
    page.page.get_by_text("Outer brow raiser").click()
    page.shows(AU01="0.35", AU02="0.00")
    expect(page.button("Skin")).to_have_attribute("aria-pressed", "true")
    page.enter(page.number("AU02"), "0,5")
    page.enter(page.number("AU02"), "50")
    page.says('"50" is not a number from 0 to 1')
    page.drag(page.within(page.slider("AU04"), 0.02), page.within(page.slider("AU04"), 1))
    page.shows(AU02="0.50", AU04="1.00")
    page.keys.press("Control+z")  # the whole drag
    page.shows(AU02="0.50", AU04="0.00")
    page.click("Undo", "Undo", "Redo")
    page.shows(AU01="0.35", AU02="0.00")


def test_one_side_is_set_saved_downloaded_and_opened_again(page, server, tmp_path):
    page.labelled("Link sides").uncheck()
    page.enter(page.labelled("AU12 Lip corner puller, left, as a number"), 1)
    page.shows(AU12_left="1.00", AU12_right="0.00")
    page.still()
    settled = facesim.Simulator(server.face).settle({"zygomaticus_major_left": 1})
    assert np.abs(server.viewer.stage.tissue.vertices - settled.vertices).max() < 0.0005
    page.click("Head")
    page.enter(page.number("head_yaw"), -20)
    page.click("Save pose")
    with page.page.expect_download() as download:
        page.page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "pose-001.csv"
    assert download.value.path().read_bytes() == (tmp_path / "pose-001.csv").read_bytes()

    page.click("Reset", "Action units")
    page.labelled("Link sides").check()
    page.open(tmp_path / "pose-001.csv")
    page.shows(AU12_left="1.00", AU12_right="0.00")
    until(lambda: server.viewer.controls.angles.tolist() == [-20, 0, 0])
    page.labelled("Link sides").check()
    page.enter(page.number("AU12"), 0.25)
    page.labelled("Link sides").uncheck()
    page.shows(AU12_left="0.50", AU12_right="0.00")


def test_the_lips_gap_reads_as_it_is_set(page):
    for preset in ("Neutral", "Surprise", "Anger"):
        page.click(preset)
        page.enter(page.number("AU25"), 0.35)
        page.shows(AU25="0.35")


def test_pads_air_and_weakness_move_the_face(page, server):
    jaw, gaze = page.page.locator(".pad").all()
    page.mouse.click(*page.within(jaw, 0.5, 0.95))
    page.mouse.click(*page.within(gaze, 0.95))
    until(lambda: server.moved(152)[1] < -10 and server.moved(473)[0] > 4)
    page.click("Reset")
    page.enter(page.number("cheek_puff"), 1)
    until(lambda: np.linalg.norm(server.moved(432)) > 2)
    page.click("Neutral", "Weakness")
    page.enter(page.labelled("Whole side, left, as a number"), 1)
    page.still()
    drooping = facesim.Simulator(server.face.weakened({"left": 0})).pose
    assert server.moved(LEFT_CORNER)[1] < -1
    assert np.abs(server.viewer.stage.tissue.vertices - drooping.vertices).max() < 0.0005
    page.click("Smile")
    until(lambda: server.moved(RIGHT_CORNER)[1] > server.moved(LEFT_CORNER)[1] + 5 and server.moved(LEFT_CORNER)[0] < 0)


def test_the_skin_is_pulled_and_a_reload_lets_go(page, server):
    page.still()
    cheek = on_face(page, server, LEFT_CHEEK)
    page.drag(cheek, cheek + (0, 25), release=False)
    until(lambda: server.moved(LEFT_CHEEK)[1] < -3)
    page.page.reload()
    page.mouse.move(*cheek + (0, 40))
    page.still()
    assert np.abs(server.moved(LEFT_CHEEK)).max() < 0.5
    page.mouse.up()

    nose, beside = on_face(page, server, NOSE), page.within(page.stage, 0.05)
    page.drag(beside, beside + (60, 0))
    until(lambda: on_face(page, server, NOSE)[0] > nose[0] + 15)


def test_pointing_names_the_muscle_on_top_and_a_click_marks_its_slider(page, server):
    page.still()
    fibres, named = server.face.fibres["zygomaticus_major_left"], []
    for shares in server.shares(fibres[len(fibres) // 2]):
        page.mouse.move(*page.within(page.stage, *shares))
        page.heard()
        named.append(page.page.locator(".pointed").inner_text())
    assert not [name for name in named if "Buccinator" in name], named
    assert np.mean([name.startswith("Zygomaticus major, left") for name in named]) > 0.5, named
    page.mouse.click(*on_face(page, server, 108))  # above the inner end of the subject's right brow
    expect(page.page.locator(".row[aria-current=true]")).to_have_attribute("aria-label", "Frontalis medial")
    assert page.page.evaluate("document.activeElement.name") == "frontalis_medial"


def test_layers_and_colourings(page, server):
    page.still()
    whole, hues = page.picture(), {}
    for key, layer in zip("4321", ("Bone", "Muscle", "Fat", "Skin"), strict=True):
        page.keys.press(key)
        page.still()
        red, green, blue = colour_of(page, server, LEFT_FOREHEAD)
        hues[layer] = green / red, blue / red
    assert hues["Muscle"][0] < 0.6 < hues["Skin"][0] < 0.9 < hues["Bone"][0]
    assert hues["Fat"][0] > 0.7 and hues["Fat"][1] < 0.55
    assert share_changed(whole, page.picture()) < 0.01
    page.click("Displacement")
    page.enter(page.number("AU26"), 1)
    page.says("12 mm")
    until(lambda: (colour := colour_of(page, server, 152))[2] > colour[1] + 20)
    assert np.ptp(colour_of(page, server, LEFT_FOREHEAD)) < 15


def test_the_keyboard_reaches_everything_and_a_screen_reader_finds_it(page):
    page.button("Open").focus()
    reached = set()
    while "AU01 Inner brow raiser" not in reached:
        page.keys.press("Tab")
        reached.add(page.page.evaluate("(e => e.ariaLabel ?? (e.labels?.[0] ?? e).innerText)(document.activeElement)"))
        assert len(reached) < 50
    assert reached > {"Save pose", "Bone", "Springs", "Strain", "Contempt", "Muscles", "Link sides"}
    for key in ("End", "ArrowLeft"):
        page.keys.press(key)
    page.shows(AU01="0.99")
    expect(page.page.get_by_role("slider", name="AU01 Inner brow raiser")).to_have_attribute("aria-valuetext", "0.99")
    assert_accessible(page)


def test_what_was_measured_hidden_lost_or_edited_looks_so(page, server, measured):
    page.open(*measured)
    page.click("Face 0")
    page.go_to(6)
    page.shows(AU12="0.60")
    expect(page.note("AU12")).to_have_text("±0.04")
    lane = page.labelled("Curve of AU12 Lip corner puller")
    expect(lane.locator(".band").first).to_have_attribute("d", re.compile("^M.*ZM.*Z$"))  # it breaks where it is lost
    expect(lane.locator(".unsure")).to_have_count(1)
    page.says("partly hidden")

    page.go_to(4)
    page.says("Partly hidden (mouth, left chin)")
    expect(page.note("AU12")).to_have_text("unsure")
    expect(page.note("AU01")).to_have_text("±0.04")
    until(lambda: np.ptp(colour_of(page, server, CHIN)) < 25 < np.ptp(colour_of(page, server, LEFT_FOREHEAD)))
    page.enter(page.number("AU01"), 0.9)
    expect(page.note("AU01")).to_have_text("edited")
    assert_accessible(page)

    page.go_to(2)
    page.shows(AU12="", AU01="")
    page.says("No face in this frame")
    page.click("Save pose")
    page.says("there is no pose to save")


def test_scrubbing_stops_on_a_frame_and_a_curve_stays_pinned(page, server, measured):
    page.open(*measured)
    page.click("Face 0")
    page.mouse.click(*page.within(page.labelled("Time"), 0.47))  # between frames 3 and 4
    page.heard()  # or frame 3 may only be playing
    expect(page.labelled("Frame")).to_have_value("3")
    assert server.viewer.controls.activations.max() == pytest.approx(0.3)
    until(lambda: round(page.picture(".video").max() / 30) == 3)
    page.keys.press("ArrowRight")
    page.shows(AU12="0.40")
    page.click("Face 1")
    page.shows(AU12="0.00", AU01="0.60")
    expect(page.button("Face 1")).to_have_attribute("aria-pressed", "true")

    page.page.locator(".row").get_by_label("Pin the curve of AU17 Chin raiser").click()
    page.click("Muscles")
    expect(page.labelled("Curve of Frontalis medial")).to_be_visible()
    expect(page.labelled("Curve of AU17 Chin raiser")).to_be_visible()
    page.click("Play")
    expect(page.labelled("Frame")).not_to_have_value("4")


def test_the_face_that_is_shown_stays_while_a_fit_goes_on(page, server):
    source = Source("clip.mp4")
    server.call(lambda: server.viewer.show(source))
    for counts, main in ((2, 1), 0), ((2, 9), 1):
        faces = np.repeat([0, 1], counts)
        track = facesim.Track.from_activations(np.arange(len(faces)), np.zeros((len(faces), 58)), face=faces)
        source.publish(track, (0, len(faces)))
        page.says(f"/ 0:{len(faces):02}.00")
        assert track.main_face == main
        expect(page.button("Face 0")).to_have_attribute("aria-pressed", "true")


def test_a_clip_is_fitted_and_a_mirrored_track_flips_its_clip(page, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", [np.pad(one, [(0, 0), (0, 200), (0, 0)]) for one in smile_frames()])
    page.open(clip)
    page.click("Save track")
    page.says("track-001.csv")
    page.go_to(7)
    smile = facesim.read_track(tmp_path / "track-001.csv")["AU12"][7]
    assert smile > 0.4 and float(page.number("AU12").input_value()) == pytest.approx(smile, abs=0.006)

    facesim.fit(clip, mirrored=True).save(tmp_path / "mirrored.csv")
    for track, flipped in ("mirrored.csv", True), ("track-001.csv", False):
        page.open(tmp_path / track, clip)
        expect(page.page.locator(".name")).to_have_text(track)
        until(lambda flipped=flipped: flipped == np.less(*(half.mean() for half in halves(page.picture(".video")))))
        expect(page.labelled("Flip video")).to_be_checked(checked=flipped)


def test_a_photo_is_measured(page, tmp_path):
    Image.fromarray(smile_frames()[-1]).save(tmp_path / "photo.png")
    page.open(tmp_path / "photo.png")
    expect(page.note("AU12")).to_have_text(re.compile("±0"))
    expect(page.button("Play")).to_be_visible()


def halves(picture):
    return np.array_split(picture, 2, axis=1)


def test_what_cannot_be_opened_or_saved_is_said_and_ends_nothing(page, server, tmp_path):
    page.open(write_clip(tmp_path / "dark.mp4", [np.zeros((90, 120, 3), np.uint8)] * 2))
    expect(page.page.locator(".banner")).to_have_text(re.compile("^dark.mp4: no face was found"))
    (bad := tmp_path / "<b>bad.csv").write_text("time,AU12\n0,7\n")
    page.open(bad)
    page.says(re.compile("^<b>bad.csv.*0 to 1"))
    next(iter(server.site.sessions.values())).saver.folder = bad
    page.click("Record")
    page.says("cannot be written")
    page.click("Smile")
    page.shows(AU12="0.75")


def test_the_face_follows_the_browsers_camera(page):
    page.click("Camera")
    page.says("Live")
    if FIREFOX:  # its camera shows only colours
        page.says("No face in view")
    else:
        for wanted in (r"0\.0.", r"0\.[4-9]."):
            expect(page.number("AU12")).to_have_value(re.compile(wanted))
    page.click("Camera")
    page.says("The camera has stopped")


def test_each_window_has_its_own_picture_and_leaving_finishes_its_recording(page, browser, server, tmp_path):
    page.still()
    before, other = page.picture(), Page(new_page(browser, {"width": 780, "height": 500}), server.address)
    other.still()
    assert other.picture().shape != before.shape == page.picture().shape
    other.click("Record")
    page.click("Screenshot")
    page.says("screenshot-001.png")
    assert share_changed(np.asarray(Image.open(tmp_path / "screenshot-001.png"), int), before) < 0.001
    other.says("Stop 0:0")
    other.page.close()
    page.click("Downloads")
    expect(page.page.get_by_role("link", name="recording-001.mp4")).to_be_visible()
    page.keys.press("Escape")
    with av.open(tmp_path / "recording-001.mp4") as recording:
        assert list(recording.decode(video=0))


def test_a_dropped_connection_is_said_and_made_again(page, server):
    page.click("Smile")
    page.page.evaluate(
        "window.said = new Set(); new MutationObserver(() => said.add(document.querySelector('.trouble')?.innerText))"
        ".observe(document.body, {childList: true, subtree: true})"
    )
    server.call(lambda: next(iter(server.site.sessions)).close(code=1011))
    until(lambda: "connection to facesim is lost" in page.page.evaluate("[...said].join()"))
    expect(page.page.locator(".trouble")).to_have_count(0)
    page.enter(page.number("AU01"), 0.5)
    page.shows(AU01="0.50", AU12="0.75")


def test_an_old_address_is_said_and_gets_nothing(page, server):
    page.click("Save pose")
    page.says("pose-001.csv")
    page.page.goto(server.address.replace("right", "old"))
    page.says("This address is out of date")
    asking = (
        "Promise.all([fetch('saved/pose-001.csv'), fetch('open', {method: 'POST'})].map(async r => (await r).status))"
    )
    assert page.page.evaluate(asking) == [403, 403] and not page.page.locator(".viewer").count()
    page.page.goto(server.address)
    page.complaints.clear()


@only_chromium
def test_on_a_phone_text_is_legible_a_swipe_scrolls_and_fingers_work_the_face(page, browser, server):
    size = {"width": 390, "height": 700}
    phone = Page(new_page(browser, size, has_touch=True, is_mobile=True), server.address)
    screen = phone.page.context.new_cdp_session(phone.page)

    def touch(*paths):
        for step, places in enumerate(zip(*(np.linspace(*path, 5) for path in paths), strict=True)):
            points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(places)]
            screen.send(
                "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points}
            )
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    assert phone.page.get_by_text("Inner brow raiser").bounding_box()["height"] >= 14
    assert phone.page.evaluate("document.documentElement.scrollWidth") == 390
    camera, middle = list(server.site.sessions.values())[-1].viewport.camera, phone.within(phone.stage, 0.5)
    touch((middle - (20, 0), middle - (60, 0)), (middle + (20, 0), middle + (60, 0)))
    until(lambda: camera.magnification > 2)
    touch((phone.within(phone.slider("AU02"), 0.02), phone.within(phone.slider("AU02"), 1)))
    phone.shows(AU02="1.00")
    start, scrolled = phone.within(phone.slider("AU04"), 0.6), phone.page.evaluate("scrollY")
    touch((start, start - (0, 120)))
    until(lambda: phone.page.evaluate("scrollY") > scrolled + 50)
    phone.shows(AU04="0.00")
    assert_accessible(phone)
    phone.page.close()


def test_another_head_is_opened(page, server, tmp_path):
    """The last to use the shared server, which keeps that head."""
    server.face.weakened({"right": 0}).save(tmp_path / "weak.face")
    page.click("Smile")
    page.open(tmp_path / "weak.face")
    page.shows(AU12="0.75")
    until(lambda: server.moved(LEFT_CORNER)[1] > server.moved(RIGHT_CORNER)[1] + 5)


@pytest.mark.connects
@pytest.mark.skipif(not FIREFOX, reason="to keep the suite short, it runs with the second browser")
def test_a_notebook_shows_the_page_in_its_cell_until_the_task_is_cancelled(browser, tmp_path):
    from jupyter_client.manager import run_kernel

    outputs = []
    with run_kernel() as kernel:
        code = "import facesim; task = facesim.view({'AU12': 0.5})"
        kernel.execute_interactive(code, output_hook=lambda message: outputs.append(message["content"]), timeout=300)
        (cell := tmp_path / "cell.html").write_text(*(one["data"]["text/html"] for one in outputs if "data" in one))
        (page := new_page(browser)).goto(cell.as_uri())
        frame = page.frame_locator("iframe")
        expect(frame.locator("[name=AU12]")).to_have_value("0.5")
        frame.get_by_role("button", name="Smile").dispatch_event("click")  # the driver's mouse misses such frames
        expect(frame.locator("[name=AU12]")).to_have_value("0.75")
        kernel.execute_interactive("task.cancel()", timeout=300)
        expect(frame.get_by_text("The viewer has ended")).to_be_visible()


def test_the_command_opens_a_browser_listens_on_loopback_and_ends_with_the_page(browser, tmp_path):
    line, environment = [sys.executable, "-m", "facesim", "view", "AU12=0.5"], os.environ | {"BROWSER": "echo"}
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment) as viewer:
        try:
            address, given = viewer.stdout.readline().strip(), viewer.stdout.readline().strip()
            assert address and address.partition("=")[2] not in given, viewer.stderr.read()
            sockets = psutil.Process(viewer.pid).net_connections()
            assert [s.laddr for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", urlsplit(address).port)]
            page = Page(new_page(browser), given)
            page.shows(AU12="0.50")
            assert page.page.url == address
            page.page.close()
            assert "Traceback" not in viewer.communicate(timeout=300)[1] and viewer.returncode == 0
        finally:
            viewer.kill()
