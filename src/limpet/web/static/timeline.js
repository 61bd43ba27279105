// A lane for each target, and plots of the selected one, on one axis of frames.

import { INK, contextOf, fill, placeOf, stroke, write } from "./canvas.js";
import { play, seek } from "./frames.js";
import { changed, clamp, colourOf, follower, leadOf, selected, store, targets } from "./store.js";

const [timeline, plots] = ["timeline", "plots"].map((id) => document.getElementById(id));
const [RULER, LANE, RIGHT] = [22, 24, 14];
let lanes = null;
let curves = null;
const askLanes = follower("lanes", (answer, query) => (lanes = answer && { ...answer, ...query }));
const askCurves = follower("curves", (answer, query) => (curves = answer && { ...answer, ...query }));
const painted = new Map(); // canvas -> {key, image}: all but the playhead, which alone changes during playback

const range = () => store.range ?? [0, store.server.video.length];
const gutter = () => (timeline.clientWidth < 600 ? 98 : 132);
const span = () => timeline.clientWidth - gutter() - RIGHT;
const xOf = (frame) => gutter() + ((frame + 0.5 - range()[0]) / (range()[1] - range()[0])) * span();
const frameAt = (x) => range()[0] + ((x - gutter()) / span()) * (range()[1] - range()[0]) - 0.5;
const figure = (value) => String(Number(value.toPrecision(4)));

function showFrames(start, count) {
  const { length } = store.server.video;
  count = clamp(Math.round(count), Math.min(20, length), length);
  start = clamp(Math.round(start), 0, length - count);
  store.range = count < length ? [start, start + count] : null;
  changed();
}

export function zoomTimeline(factor, frame = store.frame) {
  const [start, end] = range();
  showFrames(frame - (frame - start) / factor, (end - start) / factor);
}

function label(pen, text, y, colour) {
  while (text.length > 2 && pen.measureText(text).width > gutter() - 24) text = `${text.slice(0, -2)}…`;
  write(pen, text, 14, y, colour);
}

function drawRuler(pen) {
  const [start, end] = range();
  const least = ((end - start) * 70) / span();
  const power = 10 ** Math.max(Math.floor(Math.log10(least)), 0);
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  label(pen, "frame", RULER / 2);
  for (let frame = Math.ceil(start / step) * step; frame < end; frame += step) {
    fill(pen, INK.line, xOf(frame), 4, 1, RULER - 6);
    if (xOf(frame) < gutter() + span() - 24) write(pen, frame, xOf(frame) + 5, RULER / 2);
  }
}

function drawLanes({ pen }) {
  drawRuler(pen);
  targets().forEach((target, index) => {
    const [top, tall, colour] = [RULER + index * LANE + 2, LANE - 4, colourOf(index)];
    label(pen, target.name, top + tall / 2, target.name === store.selected ? colour : INK.quiet);
    pen.save();
    pen.beginPath();
    pen.roundRect(gutter() - 4, top, span() + 8, tall, 3);
    pen.clip();
    fill(pen, INK.lane, 0, top, timeline.clientWidth, tall);
    pen.globalAlpha = 0.6;
    lanes?.lanes[lanes.names.indexOf(leadOf(target))]?.forEach((value, bin) => {
      if (value === null) return;
      const [left, right] = [bin, bin + 1].map((edge) =>
        Math.round(xOf(lanes.start + (edge * (lanes.end - lanes.start)) / lanes.bins - 0.5)),
      );
      if (value < 0) fill(pen, INK.lost, left, top + tall - 5, right - left, 5);
      else fill(pen, colour, left, top + tall * (1 - value), right - left, tall * value);
    });
    pen.globalAlpha = 1;
    for (const { frame, end } of target.marks) {
      const [x, y] = [xOf(frame), top + tall / 2];
      if (end) fill(pen, "#fff", x - 1.5, top, 3, tall);
      else stroke(pen, [[x, y - 3], [x + 3, y], [x, y + 3], [x - 3, y], [x, y - 3], [x, y + 3]], "#fff", 3);
    }
    pen.restore();
  });
}

const rowsOfPlots = () => {
  const unit = store.server.work.space.unit ?? "px";
  return [["x", unit], ["y", unit], ["speed", `${unit}/${store.server.video.rate ? "s" : "frame"}`]];
};

function drawCurves({ pen, height }) {
  const colour = colourOf(Math.max(targets().indexOf(selected()), 0));
  rowsOfPlots().forEach(([column], index) => {
    const [top, tall] = [4 + (index * (height - 10)) / 3, (height - 10) / 3 - 4];
    fill(pen, INK.lane, gutter() - 4, top, span() + 8, tall);
    label(pen, column, top + tall / 2 - 8);
    const values = selected() && curves?.name === leadOf(selected()) ? curves[column] : [];
    const known = values.filter((value) => value !== null);
    if (!known.length) return;
    const [low, high] = [column === "speed" ? 0 : Math.min(...known), Math.max(...known)];
    const yOf = (value) => top + tall - 3 - ((value - low) / (high - low || 1)) * (tall - 6);
    const inside = (frame) => frame >= range()[0] && frame < range()[1];
    const points = values.map((value, at) => (value === null || !inside(curves.frame[at]) ? null : [xOf(curves.frame[at]), yOf(value)]));
    stroke(pen, points, colour, 1.5);
  });
}

/** The selected target's values at the playhead, where the plots hold that very frame. */
function drawValues({ pen, height }) {
  const at = selected() && curves?.name === leadOf(selected()) ? curves.frame.indexOf(store.frame) : -1;
  rowsOfPlots().forEach(([column, unit], index) => {
    const value = curves?.[column][at];
    const y = 9 + ((index + 0.5) * (height - 10)) / 3;
    label(pen, value == null ? unit : `${figure(value)} ${unit}`, y, value == null ? INK.quiet : INK.text);
  });
}

function paint(canvas, answer, draw) {
  const context = contextOf(canvas);
  if (!canvas.width || !canvas.height) return context;
  const key = JSON.stringify([canvas.width, canvas.height, range(), store.selected, store.server.revision]);
  const kept = painted.get(canvas);
  if (kept?.key === key && kept.answer === answer) context.pen.drawImage(kept.image, 0, 0, context.width, context.height);
  else {
    draw(context);
    const image = new OffscreenCanvas(canvas.width, canvas.height);
    image.getContext("2d").drawImage(canvas, 0, 0);
    painted.set(canvas, { key, answer, image });
  }
  fill(context.pen, INK.text, xOf(store.frame) - 0.75, 0, 1.5, context.height);
  return context;
}

export function drawTimeline() {
  let [start, end] = range();
  if (store.frame < start || store.frame >= end) showFrames(store.frame - (end - start) / 2, end - start);
  [start, end] = range();
  timeline.style.height = `${RULER + LANE * targets().length + 2}px`;
  const bins = clamp(Math.min(Math.round(span()), end - start), 1, 4000);
  askLanes({ start, end, bins });
  if (selected()) askCurves({ start, end, bins: Math.min(3 * bins, 4000), name: leadOf(selected()) });
  paint(timeline, lanes, drawLanes);
  drawValues(paint(plots, curves, drawCurves));
}

for (const canvas of [timeline, plots]) {
  const scrub = (event) => {
    const x = placeOf(event, canvas)[0];
    if (event.buttons === 1 && canvas.hasPointerCapture(event.pointerId)) seek(clamp(frameAt(x), range()[0], range()[1] - 1));
  };
  canvas.addEventListener("pointerdown", (event) => {
    const [x, y] = placeOf(event, canvas);
    const lane = canvas === timeline && targets()[Math.floor((y - RULER) / LANE)];
    if (lane) store.selected = lane.name;
    play(false);
    if (x > gutter() - 8) canvas.setPointerCapture(event.pointerId);
    scrub(event);
  });
  canvas.addEventListener("pointermove", scrub);
  canvas.addEventListener("wheel", (event) => {
    const x = placeOf(event, canvas)[0];
    if (x < gutter()) return; // over the names, the wheel scrolls the lanes
    event.preventDefault();
    zoomTimeline(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), frameAt(x));
  });
}
