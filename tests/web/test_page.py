"""The page, driven in Chromium as a user drives it."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import command, encode, errors, glide, numbered, viewing
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import limpet
from limpet.run.project import Project
from limpet.scenes import Actor, Scene, ball, poses, texture
from limpet.tracks.exports import FORMATS
from limpet.web.api import DOWNLOADS

expect.set_options(timeout=120_000)  # the first run compiles


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 860}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        yield page
        assert faults == []


def at_frame(page, frame):
    expect(page.locator("#viewer")).to_have_attribute("data-frame", str(frame))


def go_to(page, frame):
    page.fill("#frame", str(frame))
    page.press("#frame", "Enter")
    at_frame(page, frame)


def settle(page):
    """Wait until edits are saved and the run is over."""
    for _ in range(2):
        page.wait_for_timeout(200)
        expect(page.locator("body")).to_have_attribute("data-busy", "false")


def on_screen(page, x, y):
    script = """async (place) => {
        const {canvas, toScreen} = await import("./viewer.js"), box = canvas.getBoundingClientRect();
        return toScreen(place).map((value, axis) => value + (axis ? box.top : box.left));
    }"""
    return page.evaluate(script, [float(x), float(y)])


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=4)
    page.mouse.up()
    settle(page)


def click(page, x, y):
    page.mouse.click(*on_screen(page, x, y))
    settle(page)


def download(page, title, folder):
    if not page.locator("#downloads").is_visible():
        page.keyboard.press("x")
    with page.expect_download(timeout=120_000) as waiting:
        page.get_by_role("button", name=title).click()
    waiting.value.save_as(folder / waiting.value.suggested_filename)
    return folder / waiting.value.suggested_filename


def targets_in(folder):
    return json.loads((folder / "a.limpet.json").read_text())["targets"]


def test_the_whole_job(page, tmp_path):
    scene, name = glide(60, target=(60, 50)), '<img src=x onerror="alert(1)">'
    scene.poses[40:46] = np.nan
    clip, (x, y) = encode(tmp_path / "a.mp4", scene), scene.poses[10, :2]
    with viewing(clip) as (_, address):
        page.goto(address)
        at_frame(page, 0)
        go_to(page, 10)
        click(page, x, y)
        page.keyboard.press("r")
        page.keyboard.press("Control+a")
        page.keyboard.type(name + "\n")
        settle(page)
        drag(page, (x + 30, y + 25), (x - 30, y - 25))
        assert targets_in(tmp_path)[1]["marks"][0]["box"] == pytest.approx(scene.box(10), abs=0.3)
        page.keyboard.press("t")
        settle(page)
        page.keyboard.press("n")
        at_frame(page, 40)
        expect(page.locator(".now").first).to_contain_text("Lost")

        go_to(page, 52)
        expect(page.locator(".now").first).to_contain_text("confidence")
        drag(page, scene.poses[52, :2], scene.poses[52, :2] + (3, 0))
        assert targets_in(tmp_path)[0]["marks"][1]["point"] == pytest.approx(scene.poses[52, :2] + (3, 0), abs=0.4)
        for keys, marks in (("Control+z", 1), ("Control+Shift+z", 2)):
            page.keyboard.press(keys)
            settle(page)
            assert len(targets_in(tmp_path)[0]["marks"]) == marks
        go_to(page, 57)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("e")
        page.keyboard.press("s")
        click(page, 20, 170)
        click(page, 220, 170)
        page.get_by_label("Length").fill("100")
        page.get_by_role("button", name="Set scale").click()
        settle(page)

    # The server is killed, not asked to stop.
    with viewing(clip) as (_, address):
        page.goto(address)
        expect(page.locator(".name").first).to_have_value(name)
        expect(page.get_by_role("button", name="Track", exact=True)).to_be_disabled()
        assert page.locator("aside img").count() == 0
        (out := tmp_path / "out").mkdir()
        table, motion = download(page, "Tracks (CSV)", out), pd.read_csv(download(page, "Motion in units", out))
        assert len(limpet.Video(download(page, "Overlay", out))) == 60
        page.keyboard.press("x")
        buttons = page.locator("#downloads div button:visible").all_inner_texts()
        assert len(buttons) == len(DOWNLOADS | FORMATS) - 1  # there are no masks
        for button in buttons:
            assert download(page, button, out).stat().st_size > 200
    tracks = limpet.load(table)
    assert np.nanmax(errors(tracks["box 1"], scene)) < 0.7 and tracks["box 1"]["frame"].tolist() == list(range(57))
    np.testing.assert_allclose(errors(tracks[name], scene)[[0, 10, 52, 59]], [0, 0, 3, 3], atol=0.5)
    assert motion.x_mm[20] == pytest.approx((x - 20) / 2, abs=0.3)
    assert command("track", tmp_path / "a.limpet.json", "-o", tmp_path / "again.csv").returncode == 0
    assert (tmp_path / "again.csv").read_text() == table.read_text()


@pytest.mark.parametrize(("degrees", "aspect"), [(0, 1), (90, 1), (0, 2), (270, 2)])
def test_a_click_lands_on_the_pixel_under_it(page, tmp_path, degrees, aspect):
    upright = np.zeros((90, 120, 3), "u1")
    upright[31, 77] = 255

    def setup(stream):
        stream.set_display_rotation(degrees)
        stream.codec_context.sample_aspect_ratio = aspect

    stored = np.rot90(upright, -degrees // 90).copy()
    with viewing(encode(tmp_path / "a.mp4", [stored] * 2, options={"qp": "0"}, setup=setup)) as (_, address):
        page.goto(address)
        at_frame(page, 0)
        for wheel in (0, -400, -500):
            page.mouse.wheel(0, wheel)
            page.wait_for_timeout(200)
            # The pixel is found in what is drawn, so this rests on no formula of the page's.
            x, y, wide, tall = page.evaluate("""() => {
                const canvas = document.getElementById("viewer"), {width, height} = canvas;
                const data = canvas.getContext("2d").getImageData(0, 0, width, height).data, xs = [], ys = [];
                for (let i = 0; i < width * height; i++)
                    if (data[4 * i] > 128) xs.push(i % width), ys.push(Math.floor(i / width));
                const {left, top} = canvas.getBoundingClientRect(), sorted = xs.sort((a, b) => a - b);
                const [a, b, c, d] = [sorted[0], sorted.at(-1) + 1, ys[0], ys.at(-1) + 1];
                return [left + (a + b) / 2, top + (c + d) / 2, b - a, d - c];
            }""")
            shape = 1 / aspect if degrees else aspect
            assert wide == pytest.approx(shape * tall, abs=1 + shape)  # each side is rounded to screen pixels
            page.mouse.click(x, y)
            settle(page)
            assert targets_in(tmp_path)[0]["marks"][0]["point"] == pytest.approx([77, 31], abs=1 / min(wide, tall))
            page.keyboard.press("Delete")
            settle(page)


def test_tracks_grow_while_it_runs_and_it_can_be_stopped(page, tmp_path):
    frames = glide(50)[:]
    with viewing(encode(tmp_path / "a.mp4", (frames + frames[::-1]) * 100, options={"preset": "ultrafast"})) as (
        _,
        address,
    ):
        page.goto(address)
        at_frame(page, 0)
        drag(page, (50, 74), (90, 106))
        go_to(page, 3)
        page.get_by_role("button", name="Track", exact=True).click()
        expect(page.locator(".now")).to_contain_text("confidence")
        page.get_by_role("button", name="Stop").click()
        settle(page)
        assert 3 < len(limpet.load(download(page, "Tracks (CSV)", tmp_path))) < 10_000
        expect(page.locator("#unfinished")).to_be_visible()


def test_the_picture_is_the_frame_that_is_named(page, tmp_path):
    clip = encode(tmp_path / "a.ts", numbered(300), options={"x264-params": "keyint=100:bframes=3:scenecut=0"})
    script = """async () => {
        const {canvas, toScreen} = await import("./viewer.js"), pen = canvas.getContext("2d");
        const lit = (bit) => pen.getImageData(...toScreen([8 + 16 * bit, 8]), 1, 1).data[1] > 127;
        return [...Array(10).keys()].reduce((sum, bit) => sum + (lit(bit) << bit), 0);
    }"""
    with viewing(clip) as (_, address):
        page.goto(address)
        at_frame(page, 0)
        for frame in (287, 101, 15, 200):
            go_to(page, frame)
            assert page.evaluate(script) == frame
            page.keyboard.press("Shift+ArrowLeft")
            page.keyboard.press("ArrowRight")
            at_frame(page, frame - 9)
            assert page.evaluate(script) == frame - 9
        go_to(page, 280)
        page.keyboard.press(" ")
        at_frame(page, 299)
        assert page.evaluate(script) == 299


def test_the_face_tool(page, tmp_path, data):
    shutil.copy(data / "faces/video/bbaf2n.mpg", tmp_path / "talk.mpg")
    with viewing(tmp_path / "talk.mpg") as (_, address):
        page.goto(address)
        at_frame(page, 0)
        page.click('[data-do="face"]')
        page.locator("#viewer").click()
        expect(page.locator(".kind")).to_have_text("face")
        page.click('[data-do="track"]')
        settle(page)
        go_to(page, 40)
        expect(page.locator(".now")).to_contain_text("confidence")
        page.screenshot(path=tmp_path / "page.png")
    assert command("track", "talk.limpet.json", "-o", "talk.csv", cwd=tmp_path).returncode == 0
    tracks = limpet.load(tmp_path / "talk.csv")
    assert tracks.names == [f"face 1.{name}" for name in limpet.faces.LANDMARKS] and len(tracks) == 5 * 75


def test_a_mask_is_drawn(page, tmp_path):
    scene = Scene(texture(200, 150, 3, finest=12), [Actor(ball(44, (0, 0, 0)), poses(np.r_[100.0, 102.0], 75))])
    project = Project.beside(str(encode(tmp_path / "a.mp4", scene)))
    target = {"name": "ball", "tracker": "sam2", "marks": [{"frame": 0, "box": list(scene.box())}]}
    project.change(project.work() | {"targets": [target]})
    with viewing(tmp_path / "a.mp4") as (_, address):
        page.goto(address)
        at_frame(page, 0)
        page.locator('header [data-do="track"]').click()
        settle(page)
        go_to(page, 1)
        picture = np.asarray(Image.open(io.BytesIO(page.screenshot())))
        x, y = map(round, on_screen(page, 102, 90))
        assert picture[y, x, :3].max() > 70
        assert download(page, "Masks", tmp_path).suffix == ".zip"
