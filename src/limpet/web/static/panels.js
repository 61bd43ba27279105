// The header, the list of targets and the transport. Names only ever go into `textContent` and `value`.

import { shown } from "./frames.js";
import { poseOf } from "./poses.js";
import { changed, colourOf, editTarget, isFace, store, targets } from "./store.js";

export const element = (id) => document.getElementById(id);
const button = (action) => document.querySelector(`[data-do="${action}"]`);
let listed = null;

const HINTS = {
  face: "Click a face.",
  place: "Click where the selected target is on this frame, or drag its box.",
  scale: "Click both ends of something whose length you know.",
  origin: "Click the origin.",
};

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function itemFor(target, index) {
  const item = element("target").content.firstElementChild.cloneNode(true);
  const [name, tracker] = [item.querySelector(".name"), item.querySelector("select")];
  item.style.setProperty("--colour", colourOf(index));
  item.querySelector(".kind").textContent = target.marks.some((mark) => mark.box) ? "box" : isFace(target) ? "face" : "point";
  name.value = target.name;
  tracker.append(...store.server.trackers.map((each) => new Option(each, each, false, each === target.tracker)));
  name.onchange = async () => {
    await editTarget(target.name, (changing) => (changing.name = name.value.trim()));
    name.value = target.name; // if it was refused; otherwise this item is replaced
  };
  name.onkeydown = ({ key }) => {
    if (key === "Escape") name.value = target.name;
    if (key === "Enter" || key === "Escape") name.blur();
  };
  tracker.onchange = () => {
    editTarget(target.name, (changing) => void (changing.tracker = tracker.value));
    tracker.blur();
  };
  item.onpointerdown = name.onfocus = () => {
    store.selected = target.name;
    changed();
  };
  return item;
}

function describe(target) {
  const pose = poseOf(target, store.frame);
  const ended = target.marks.findLast(({ frame }) => frame <= store.frame)?.end;
  if (!pose) return ended ? "Ended" : "Not tracked on this frame";
  if (pose.x === null) return "Lost: use Correct to say where it is";
  return `${pose.x.toFixed(2)}, ${pose.y.toFixed(2)} · ${pose.marked ? "marked" : `confidence ${pose.confidence.toFixed(2)}`}`;
}

function drawTargets() {
  const key = JSON.stringify(targets().map(({ name, tracker }) => [name, tracker]));
  if (key !== listed) element("targets").replaceChildren(...targets().map(itemFor));
  listed = key;
  targets().forEach((target, index) => {
    const item = element("targets").children[index];
    item.classList.toggle("selected", target.name === store.selected);
    setText(item.querySelector(".now"), describe(target));
    item.querySelector('[data-do="unmark"]').disabled = target.marks.length < 2 || !target.marks.some(({ frame }) => frame === store.frame);
  });
  element("empty").hidden = targets().length > 0;
}

export function drawPanels() {
  const { video, work, running, left, file, revision } = store.server;
  const remaining = left.reduce((sum, each) => sum + each, 0);
  document.title = `${video.name} – limpet`;
  setText(element("title"), video.name);
  const rate = video.rate ? `${Number(video.rate.toPrecision(5))} ${video.field_order === "progressive" ? "frames" : "fields"}/s` : "no clock";
  setText(element("about"), `${video.width} × ${video.height} · ${rate}`);
  const saved = store.saving ? "Saving…" : revision || targets().length ? `Saved in ${file}` : "";
  setText(element("saved"), running ? `Tracking: ${remaining.toLocaleString()} frames to go` : saved);
  setText(button("track"), running ? "Stop" : "Track");
  setText(button("play"), store.playing ? "Pause" : "Play");
  const enabled = { track: running || remaining, undo: store.undo.length, redo: store.redo.length, place: targets().length };
  for (const action of ["downloads", "doubt"]) enabled[action] = targets().length;
  for (const [action, on] of Object.entries(enabled)) button(action).disabled = !on;
  for (const tool of ["mark", ...Object.keys(HINTS)]) button(tool).ariaPressed = String(store.tool === tool);
  const gone = "The server has stopped. Your work is saved: run limpet view again to go on.";
  setText(element("hint"), store.offline ? gone : (HINTS[store.tool] ?? video.damage[0] ?? ""));

  const { scale, unit, origin } = work.space;
  const units = scale ? `In ${unit}, from a line of ${scale[2]} ${unit}` : "In pixels. Use Scale for real units";
  setText(element("space"), `${units}${origin || scale ? `; y points up from ${origin ? "the origin" : "its first end"}` : ""}.`);
  button("pixels").hidden = !scale && !origin;
  document.querySelector('[data-kind="masks"]').hidden = !store.server.masked;
  element("unfinished").hidden = !remaining;
  if (document.activeElement !== element("frame")) element("frame").value = store.frame;
  const time = shown.index === store.frame && shown.time !== null ? ` · ${shown.time.toFixed(video.rate > 500 ? 6 : 3)} s` : "";
  setText(element("clock"), `of ${video.counted ? "" : "about "}${(video.length - 1).toLocaleString()}${time}`);
  drawTargets();
  document.body.dataset.busy = String(Boolean(running || store.saving));
}
