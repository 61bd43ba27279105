// Every action, with its key and its button; and start-up.

import { play, seek, shown } from "./frames.js";
import { drawPanels, element } from "./panels.js";
import { place, useTool } from "./pointer.js";
import { followPlayhead, hasRows, poseOf } from "./poses.js";
import { ask, changed, correct, edit, editTarget, onChange, refresh, request, run, selected, stop, store, targets, toast, travel } from "./store.js";
import { drawTimeline, zoomTimeline } from "./timeline.js";
import { drawViewer, fit, zoomBy } from "./viewer.js";

const DOWNLOADS = {
  csv: "Tracks (CSV)", meta: "Their .meta.json", motion: "Motion in units (CSV)", plot: "Motion plot (PNG)",
  overlay: "Overlay video (MP4)", xlsx: "Excel (XLSX)", parquet: "Parquet", dlc: "DeepLabCut", via: "VIA tracks",
  mot: "MOTChallenge", cvat: "CVAT", "after-effects": "After Effects", masks: "Masks (PNG)",
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function goTo(frame) {
  play(false);
  seek(frame);
}

const onSelected = (action) => (event) => selected() && action(selected(), event);

async function doubt({ shiftKey }) {
  const found = await ask("doubt", { frame: store.frame, direction: shiftKey ? -1 : 1 });
  if (!found) return toast(`No target is doubtful ${shiftKey ? "before" : "after"} this frame.`);
  store.selected = found[1];
  goTo(found[0]);
}

async function unmark(target) {
  const [here, tracked] = [store.frame, hasRows(target)];
  if (target.marks.length < 2 || !target.marks.some(({ frame }) => frame === here)) return;
  await editTarget(target.name, (changing) => void (changing.marks = changing.marks.filter(({ frame }) => frame !== here)));
  if (tracked) run({ only: target.name });
}

function nudge(target, { key, shiftKey }) {
  const [pose, size] = [shown.index === store.frame && poseOf(target, store.frame), shiftKey ? 1 : 0.1];
  if (pose?.x != null) place(target, { ...pose, x: pose.x + size * ARROWS[key][0], y: pose.y + size * ARROWS[key][1] });
}

function selectNext(step) {
  const all = targets();
  store.selected = all.at((all.indexOf(selected()) + step) % all.length)?.name ?? null;
  changed();
}

function toMark(target, direction) {
  const beyond = target.marks.map(({ frame }) => frame).filter((frame) => (frame - store.frame) * direction > 0);
  if (beyond.length) goTo(beyond.at(direction > 0 ? 0 : -1));
}

const focusIn = (selector) => () => element("targets").querySelector(`.selected ${selector}`)?.focus();

// name: [keys, what it does, action]. In a key, "mod" is Ctrl or ⌘.
const ACTIONS = {
  play: [[" "], "Play or pause", () => play(!store.playing)],
  back: [["ArrowLeft"], "A frame back; ten with Shift", ({ shiftKey }) => goTo(store.frame - (shiftKey ? 10 : 1))],
  forward: [["ArrowRight"], "A frame on; ten with Shift", ({ shiftKey }) => goTo(store.frame + (shiftKey ? 10 : 1))],
  ends: [["Home", "End"], "First or last frame", ({ key }) => goTo(key === "Home" ? 0 : store.server.video.length)],
  marks: [["[", "]"], "Previous or next mark", onSelected((target, { key }) => toMark(target, key === "[" ? -1 : 1))],
  doubt: [["n"], "Next doubtful frame; previous with Shift", doubt],
  track: [["t"], "Track, or stop", () => (store.server.running ? stop() : run())],
  mark: [["m", "Escape"], "Mark: click a point, drag a box or a target", () => useTool("mark")],
  face: [["a"], "Face: click one to follow its five landmarks", () => useTool("face")],
  place: [["c"], "Correct: say where the selected target is", onSelected(() => useTool("place"))],
  scale: [["s"], "Set the scale", () => useTool("scale")],
  origin: [["o"], "Set the origin", () => useTool("origin")],
  pixels: [["p"], "Back to pixels", () => edit((work) => void (work.space = {}))],
  select: [["ArrowUp", "ArrowDown"], "Select another target", ({ key }) => selectNext(ARROWS[key][1])],
  nudge: [Object.keys(ARROWS).map((key) => `alt+${key}`), "Nudge it 0.1 px; 1 px with Shift", onSelected(nudge)],
  rename: [["r"], "Rename it", focusIn(".name")],
  tracker: [["k"], "Pick its tracker", focusIn("select")],
  end: [["e"], "End it before this frame", onSelected(({ name }) => correct(name, { frame: store.frame, end: true }, false))],
  unmark: [["u"], "Remove its mark on this frame", onSelected(unmark)],
  delete: [["Delete", "Backspace"], "Delete it", onSelected(({ name }) => edit((work) => void (work.targets = work.targets.filter((each) => each.name !== name))))],
  undo: [["mod+z"], "Undo; redo with Shift", (event) => (event.shiftKey ? travel(store.redo, store.undo) : travel(store.undo, store.redo))],
  redo: [["mod+y"], "Redo", () => travel(store.redo, store.undo)],
  zoom: [["+", "=", "-"], "Zoom, as the wheel does; Shift-drag pans", ({ key }) => zoomBy(key === "-" ? 1 / 1.5 : 1.5)],
  fit: [["f"], "Fit the picture", fit],
  stretch: [[",", "."], "Zoom the timeline, as the wheel does", ({ key }) => zoomTimeline(key === "," ? 0.5 : 2)],
  downloads: [["x"], "Export", () => targets().length && element("downloads").showModal()],
  help: [["?"], "These keys", () => element("help").showModal()],
  close: [[], "", ({ target }) => target.closest("dialog").close()],
};

function spelled(keys) {
  const names = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
  if (keys[0].startsWith("alt+")) return ["Alt + arrow"];
  return keys.map((key) => names[key] ?? key.replace(/\b[a-z]$/, (letter) => letter.toUpperCase()).replace("mod+", "Ctrl + "));
}

async function download(kind, button) {
  button.disabled = true;
  button.textContent = "Preparing…";
  try {
    const response = await request(`download/${kind}`);
    const [, plain, encoded] = response.headers.get("Content-Disposition").match(/filename="(.*)"|filename\*=utf-8''(.*)/);
    const address = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href: address, download: plain ?? decodeURIComponent(encoded) }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60000);
  } catch (error) {
    element("downloads").close();
    toast(error.message);
  }
  Object.assign(button, { disabled: false, textContent: DOWNLOADS[kind] });
}

function buildDialogs() {
  const made = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  for (const [name, [keys, text]] of Object.entries(ACTIONS).filter(([, [keys]]) => keys.length)) {
    const term = made("dt", "");
    term.append(...spelled(keys).map((key) => made("kbd", key)));
    element("help").querySelector("dl").append(term, made("dd", text));
    for (const root of [document, element("target").content]) {
      root.querySelector(`[data-do="${name}"]`)?.setAttribute("title", `${text} (${spelled(keys)[0]})`);
    }
  }
  for (const [kind, title] of Object.entries(DOWNLOADS)) {
    const button = made("button", title);
    button.dataset.kind = kind;
    button.onclick = () => download(kind, button);
    element("downloads").querySelector("div").append(button);
  }
}

function onKey(event) {
  const pressing = event.target.matches("button") && [" ", "Enter"].includes(event.key);
  if (pressing || event.target.matches("input, select") || document.querySelector("dialog[open]")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const chord = `${event.ctrlKey || event.metaKey ? "mod+" : event.altKey && key in ARROWS ? "alt+" : ""}${key}`;
  const action = Object.values(ACTIONS).find(([keys]) => keys.includes(chord));
  if (!action) return;
  event.preventDefault();
  action[2](event);
}

function onClick(event) {
  const button = event.target.closest("[data-do]");
  if (!button) return;
  if (event.detail) button.blur(); // after a click, Space plays instead of pressing the button again
  ACTIONS[button.dataset.do][2](event);
}

for (const draw of [followPlayhead, drawPanels, drawTimeline, drawViewer]) onChange(draw);
buildDialogs();
await refresh();
addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("beforeunload", (event) => store.saving && event.preventDefault());
new ResizeObserver(changed).observe(element("stage"));
element("frame").onchange = ({ target }) => goTo(Number(target.value));
element("frame").onkeydown = ({ key, target }) => key === "Enter" && target.blur();
seek(0);
