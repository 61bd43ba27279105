"""The page in headless Chromium: opening, stepping, far jumps, playback and scrubbing the timeline.

python benchmarks/page.py VIDEO      (needs playwright, and chromium on the PATH)
"""

import shutil
import subprocess
import sys
import tempfile
import time

from playwright.sync_api import sync_playwright

MEASURE = """async () => {
    const {seek, play, shown} = await import("./frames.js"), {store} = await import("./store.js");
    const paint = () => new Promise(requestAnimationFrame), rest = (ms) => new Promise((go) => setTimeout(go, ms));
    const until = async (done) => {
        const began = performance.now();
        do await paint(); while (!done());
        return performance.now() - began;
    };
    const summary = (times) => (times.sort((a, b) => a - b),
        `median ${times[times.length >> 1].toFixed(0)} ms, worst ${times.at(-1).toFixed(0)} ms`);
    const counted = await until(() => store.server.video.counted), {length} = store.server.video;
    const [pictures, exacts, forward, back, paints] = [[], [], [], [], []];
    for (const share of [0.71, 0.13, 0.92, 0.37, 0.58, 0.24, 0.83]) {
        const before = shown.bitmap;
        seek(share * length);
        pictures.push(await until(() => shown.bitmap !== before));
        exacts.push(pictures.at(-1) + await until(() => shown.index === store.frame));
        await rest(400);
    }
    for (const [step, times] of [[-1, back], [1, forward]]) {
        for (let count = 0; count < 30; count++) {
            seek(store.frame + step);
            times.push(await until(() => shown.index === store.frame));
            await rest(120);
        }
    }
    seek(0);
    await until(() => shown.index === 0);
    play(true);
    await rest(8000);
    const played = store.frame / 8;
    play(false);
    for (let step = 0; step < 120; step++) seek(length * step / 120), paints.push(await until(() => true));
    return {"frames counted after": `${counted.toFixed(0)} ms more`, "a step on": summary(forward),
        "a step back": summary(back), "a far jump's first picture": summary(pictures),
        "its exact frame": summary(exacts), "playback": `${played.toFixed(1)} frames a second`,
        "a paint while scrubbing": summary(paints)};
}"""


def report(video):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        words = ["-m", "limpet", "view", video, "--no-browser", "--project", f"{folder}/a.limpet.json"]
        began = time.perf_counter()
        with subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE, text=True) as server:
            try:
                page.goto(server.stdout.readline())
                page.wait_for_selector("#viewer[data-frame='0']")
                print(f"from the command to the first picture: {time.perf_counter() - began:.1f} s")
                for name, value in page.evaluate(MEASURE).items():
                    print(f"{name}: {value}")
            finally:
                server.terminate()


if __name__ == "__main__":
    report(sys.argv[1])
