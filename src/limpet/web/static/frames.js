// Pictures by number, with prefetch, a bounded cache, previews for far jumps, and playback.

import { changed, clamp, request, store, toast } from "./store.js";

const AHEAD = 5;
const BEHIND = 2;
const LOOK_BACK = 24;
const cache = new Map(); // frame -> {bitmap, time}
const pending = new Map(); // frame -> AbortController
let previewing = false;
let lookingBack = false;

/** What is on screen. `index` is null while that is only a preview. */
export const shown = { bitmap: null, index: null, time: null };

async function fetchPicture(path, query, signal) {
  const response = await request(path, query, { signal });
  if (response.status === 204) return null;
  const time = response.headers.get("X-Time");
  return { bitmap: await createImageBitmap(await response.blob()), time: time ? Number(time) : null };
}

function show(picture, index) {
  if (shown.index === null) shown.bitmap?.close();
  Object.assign(shown, picture, { index });
  changed();
}

async function load(index) {
  if (cache.has(index) || pending.has(index) || index < 0 || index >= store.server.video.length) return;
  const controller = new AbortController();
  pending.set(index, controller);
  try {
    const picture = await fetchPicture(`frame/${index}`, { playhead: store.frame }, controller.signal);
    if (picture) cache.set(index, picture);
  } catch (error) {
    if (index === store.frame && error.name === "Error") toast(error.message);
    if (error.name !== "AbortError") return;
  } finally {
    pending.delete(index);
  }
  if (index === store.frame) settle();
}

async function preview() {
  if (previewing) return;
  previewing = true;
  const index = store.frame;
  const picture = await fetchPicture(`preview/${index}`).catch(() => null);
  previewing = false;
  if (shown.index === store.frame) return picture?.bitmap.close();
  if (picture) show(picture, null);
  if (index !== store.frame) preview();
}

/** Show the playhead's frame or ask for it; once it is there, ask for its neighbours. */
function settle() {
  const here = store.frame;
  if (!cache.has(here)) return load(here);
  if (shown.index !== here) show(cache.get(here), here);
  for (let step = 1; step <= AHEAD; step++) load(here + step);
  if (!store.playing) for (let step = 1; step <= BEHIND; step++) load(here - step);
  for (const [index, { bitmap }] of cache) {
    if (Math.abs(index - here) <= 2 * AHEAD) continue;
    bitmap.close();
    cache.delete(index);
  }
}

/** Going back past a key frame means decoding the whole group before it, so that is started early. */
function lookBack() {
  if (lookingBack || store.frame < LOOK_BACK) return;
  lookingBack = true;
  request(`frame/${store.frame - LOOK_BACK}`, { playhead: store.frame }).catch(() => null).then(() => (lookingBack = false));
}

export function seek(frame) {
  const steppedBack = frame < store.frame && frame >= store.frame - 10;
  store.frame = clamp(Math.round(frame) || 0, 0, store.server.video.length - 1);
  for (const [index, controller] of pending) if (Math.abs(index - store.frame) > AHEAD) controller.abort();
  const far = !cache.has(store.frame) && (shown.index === null || Math.abs(store.frame - shown.index) > AHEAD);
  // The preview goes first, so that it does not share the processor with the exact frame.
  if (far && shown.bitmap && !previewing) preview().then(settle);
  else settle();
  if (steppedBack) lookBack();
  changed();
}

/** Play every frame, at the video's rate or as near as the machine can; high-speed footage plays at 30 a second. */
export function play(on) {
  const { rate, length } = store.server.video;
  const period = 1000 / (rate && rate <= 61 ? rate : 30);
  const started = on && !store.playing;
  store.playing = on;
  changed();
  if (!started) return;
  if (store.frame === length - 1) seek(0);
  let due = performance.now() + period;
  const tick = (now) => {
    if (store.frame >= store.server.video.length - 1) play(false);
    if (!store.playing) return;
    if (now >= due - 2 && shown.index === store.frame && cache.has(store.frame + 1)) {
      due = Math.max(due + period, now - 3 * period);
      seek(store.frame + 1);
    }
    requestAnimationFrame(tick);
  };
  settle();
  requestAnimationFrame(tick);
}
