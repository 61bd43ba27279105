// Where each target is on the frames around the playhead.

import { follower, isFace, leadOf, store } from "./store.js";

export const TRAIL = 40;
const BLOCK = 100;
let rows = new Map(); // name -> frame -> pose

const ask = follower("poses", (answer) => {
  if (!answer) return;
  const pose = ([frame, x, y, width, height, angle, confidence]) => [frame, { x, y, width, height, angle, confidence }];
  rows = new Map(answer.names.map((name, index) => [name, new Map(answer.rows[index].map(pose))]));
  for (const [frame, name, ...mask] of answer.masks) rows.get(name).get(frame).mask = mask;
});

/** A target's mask on a frame, if it has one, as the left, top and length of each stretch of a row. */
export function* stretchesOf(target, frame) {
  const [left, top, width, runs = []] = rows.get(leadOf(target))?.get(frame)?.mask ?? [];
  let at = 0;
  for (const [index, run] of runs.entries()) {
    for (let from = at; index % 2 && from < at + run; from += width - (from % width)) {
      yield [left + (from % width), top + Math.floor(from / width), Math.min(at + run - from, width - (from % width))];
    }
    at += run;
  }
}

export function followPlayhead() {
  const start = Math.max((Math.floor(store.frame / BLOCK) - 1) * BLOCK, 0);
  ask({ start, end: start + 3 * BLOCK });
}

export const hasRows = (target) => rows.get(leadOf(target))?.size > 0;

/** A face's landmarks that are held on a frame. */
export const landmarksOf = (target, frame) =>
  [...rows].filter(([name]) => isFace(target) && name.startsWith(`${target.name}.`)).map(([, poses]) => poses.get(frame)).filter((pose) => pose?.x != null);

/** The user's mark if there is one, and otherwise the tracker's row. A lost target's `x` is null. */
export function poseOf(target, frame) {
  const mark = target.marks.find((each) => each.frame === frame);
  if (mark?.end) return undefined;
  const row = rows.get(leadOf(target))?.get(frame);
  if (!mark || (mark.face && row)) return row;
  const point = mark.point ?? mark.face;
  const [left, top, width, height] = mark.box ?? [point[0] + 0.5, point[1] + 0.5, 0, 0];
  return { x: left + (width - 1) / 2, y: top + (height - 1) / 2, width, height, angle: 0, confidence: 1, marked: true };
}

export function cornersOf({ x, y, width, height, angle }) {
  const aspect = store.server.video.pixel_aspect;
  const [cos, sin] = [Math.cos((angle * Math.PI) / 180), Math.sin((angle * Math.PI) / 180)];
  return [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([u, v]) => [
    x + (u * width * cos - (v * height * sin) / aspect) / 2,
    y + (u * width * sin * aspect + v * height * cos) / 2,
  ]);
}

/** The upright sides of a turned box, by the rule of `Estimate.box`. */
export function uprightOf(pose) {
  const [a, b, , d] = cornersOf(pose);
  return [0, 1].map((axis) => Math.hypot(b[axis] - a[axis], d[axis] - a[axis]));
}
