// The picture with its targets, zoomed and panned, and the loupe.

import { contextOf, fill, stroke, write } from "./canvas.js";
import { shown } from "./frames.js";
import { TRAIL, cornersOf, landmarksOf, poseOf, stretchesOf } from "./poses.js";
import { changed, clamp, colourOf, store, targets } from "./store.js";

export const canvas = document.getElementById("viewer");
const loupe = document.getElementById("loupe");
const LOUPE_PIXELS = 18;
let view = null; // {zoom, left, top}: screen pixels to a row, and where the picture's corner is; null fits it

/** What the pointer is doing: where it is, a pose being dragged, a line being drawn. */
export const gesture = { at: null, name: null, pose: null, line: null };

const aspect = () => store.server.video.pixel_aspect;

function current() {
  if (view) return view;
  const { width, height } = store.server.video;
  const zoom = Math.min(canvas.clientWidth / (width * aspect()), canvas.clientHeight / height);
  return { zoom, left: (canvas.clientWidth - zoom * width * aspect()) / 2, top: (canvas.clientHeight - zoom * height) / 2 };
}

// A pixel's centre has whole coordinates, and so lies half a pixel from its corner.
export function toScreen([x, y], { zoom, left, top } = current()) {
  return [left + (x + 0.5) * zoom * aspect(), top + (y + 0.5) * zoom];
}

export function toPicture([x, y]) {
  const { zoom, left, top } = current();
  return [(x - left) / (zoom * aspect()) - 0.5, (y - top) / zoom - 0.5];
}

export function zoomBy(factor, [x, y] = [canvas.clientWidth / 2, canvas.clientHeight / 2]) {
  const { zoom, left, top } = current();
  const ratio = clamp(zoom * factor, 0.02, 96) / zoom;
  view = { zoom: zoom * ratio, left: x + (left - x) * ratio, top: y + (top - y) * ratio };
  changed();
}

export function panBy(dx, dy) {
  const { zoom, left, top } = current();
  view = { zoom, left: left + dx, top: top + dy };
  changed();
}

export function fit() {
  view = null;
  changed();
}

function drawPicture(pen, { zoom, left, top }) {
  const { width, height } = store.server.video;
  pen.imageSmoothingEnabled = zoom < 4;
  if (shown.bitmap) pen.drawImage(shown.bitmap, left, top, width * zoom * aspect(), height * zoom);
}

function outlined(pen, points, colour, width) {
  stroke(pen, points, "#0007", width + 1.5);
  stroke(pen, points, colour, width);
}

function tag(pen, text, x, y, colour) {
  fill(pen, colour, x, y - 17, pen.measureText(text).width + 10, 17);
  write(pen, text, x + 5, y - 8, "#0d0f13");
}

function drawPose(pen, pose, colour, chosen) {
  if (pose.width) {
    const corners = cornersOf(pose).map((corner) => toScreen(corner));
    outlined(pen, [...corners, corners[0]], colour, chosen ? 2 : 1.5);
    if (chosen) for (const [x, y] of corners) fill(pen, colour, x - 3, y - 3, 6, 6);
    return corners.reduce((highest, corner) => (corner[1] < highest[1] - 1 ? corner : highest));
  }
  const [x, y] = toScreen([pose.x, pose.y]);
  const around = (radius, turn) => [x + radius * Math.cos(2 * Math.PI * turn), y + radius * Math.sin(2 * Math.PI * turn)];
  outlined(pen, Array.from({ length: 25 }, (_, step) => around(9, step / 24)), colour, chosen ? 2 : 1.5);
  for (const turn of [0, 0.25, 0.5, 0.75]) stroke(pen, [around(3, turn), around(9, turn)], colour);
  return [x + 10, y - 7];
}

function drawMask(pen, target, colour) {
  const { zoom } = current();
  const path = new Path2D();
  for (const [x, y, length] of stretchesOf(target, shown.index)) path.rect(...toScreen([x - 0.5, y - 0.5]), length * zoom * aspect(), zoom);
  Object.assign(pen, { fillStyle: colour, globalAlpha: 0.45 }).fill(path);
  pen.globalAlpha = 1;
}

function drawTargets(pen) {
  targets().forEach((target, index) => {
    const colour = colourOf(index);
    const pose = gesture.name === target.name && gesture.pose ? gesture.pose : poseOf(target, shown.index);
    const past = Array.from({ length: TRAIL }, (_, age) => poseOf(target, shown.index - age));
    outlined(pen, past.map((each) => (each?.x == null ? null : toScreen([each.x, each.y]))), colour, 1.5);
    if (pose?.x == null) return;
    drawMask(pen, target, colour);
    for (const landmark of landmarksOf(target, shown.index)) drawPose(pen, landmark, colour, false);
    const [x, y] = drawPose(pen, pose, colour, target.name === store.selected);
    tag(pen, target.name, x, y - 4, colour);
  });
  if (gesture.pose && !gesture.name) drawPose(pen, gesture.pose, colourOf(targets().length), true);
}

function drawSpace(pen) {
  const { scale, unit, origin } = store.server.work.space;
  const ends = (gesture.line ?? scale?.slice(0, 2))?.map((end) => toScreen(end));
  if (ends) {
    outlined(pen, ends, "#fff", 1.5);
    for (const [x, y] of ends) fill(pen, "#fff", x - 2.5, y - 2.5, 5, 5);
    if (!gesture.line) tag(pen, `${scale[2]} ${unit}`, (ends[0][0] + ends[1][0]) / 2, (ends[0][1] + ends[1][1]) / 2 - 6, "#fff");
  }
  if (!origin) return;
  const [x, y] = toScreen(origin);
  outlined(pen, [[x, y - 40], [x, y], [x + 40, y]], "#fff", 1.5);
  write(pen, "x", x + 45, y, "#fff");
  write(pen, "y", x, y - 50, "#fff", "center");
}

function drawLoupe() {
  loupe.hidden = !gesture.at || store.playing;
  if (loupe.hidden) return;
  const [x, y] = gesture.at;
  const [right, down] = toScreen(gesture.at);
  loupe.classList.toggle("low", right > canvas.clientWidth - 190 && down < 220);
  const { pen, width } = contextOf(loupe.firstChild);
  const zoom = width / LOUPE_PIXELS;
  drawPicture(pen, { zoom, left: width / 2 - (x + 0.5) * zoom * aspect(), top: width / 2 - (y + 0.5) * zoom });
  outlined(pen, [[width / 2, 0], [width / 2, width], null, [0, width / 2], [width, width / 2]], "#fff", 0.5);
  loupe.lastChild.textContent = `${x.toFixed(2)}, ${y.toFixed(2)}`;
}

export function drawViewer() {
  const { pen } = contextOf(canvas);
  drawPicture(pen, current());
  if (shown.index !== null) drawTargets(pen);
  drawSpace(pen);
  drawLoupe();
  document.getElementById("preview").hidden = shown.index !== null || !shown.bitmap;
  canvas.dataset.frame = shown.index ?? "preview";
}
