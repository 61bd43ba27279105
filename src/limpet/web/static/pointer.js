// What clicks and drags in the picture do.

import { placeOf } from "./canvas.js";
import { play, shown } from "./frames.js";
import { cornersOf, hasRows, poseOf, uprightOf } from "./poses.js";
import { changed, clamp, correct, edit, selected, store, targets, toast } from "./store.js";
import { canvas, gesture, panBy, toPicture, toScreen, zoomBy } from "./viewer.js";

const CLICK = 4; // screen pixels of movement that are still a click
const GRAB = 11;
let drag = null; // {move(place), finish(place, moved), start}

const distance = ([a, b], [c, d]) => Math.hypot(a - c, b - d);
const rounded = (values) => values.map((value) => Math.round(value * 1000) / 1000);
const isBox = (target) => target.marks.some((mark) => mark.box);

function inPicture([x, y]) {
  const { width, height } = store.server.video;
  return [clamp(x, -0.5, width - 0.5), clamp(y, -0.5, height - 0.5)];
}

function spanning(one, other) {
  const [[a, b], [c, d]] = [inPicture(one), inPicture(other)];
  return { x: (a + c) / 2, y: (b + d) / 2, width: Math.abs(a - c), height: Math.abs(b - d), angle: 0 };
}

function markOf(pose, frame) {
  if (!pose.width && !pose.height) return { frame, point: rounded([pose.x, pose.y]) };
  const [width, height] = uprightOf(pose);
  return { frame, box: rounded([pose.x - (width - 1) / 2, pose.y - (height - 1) / 2, width, height]) };
}

/** The target under the pointer, and the corner if it is on one. A box that is not selected is held by its edge. */
function grabbed(screen) {
  for (const target of [...targets()].sort((a, b) => isBox(a) - isBox(b))) {
    const pose = poseOf(target, shown.index);
    if (pose?.x == null) continue;
    if (!pose.width) {
      if (distance(screen, toScreen([pose.x, pose.y])) < GRAB) return { target, pose };
      continue;
    }
    const corners = cornersOf(pose).map((corner) => toScreen(corner));
    const depths = corners.map(([x, y], index) => {
      const [nextX, nextY] = corners[(index + 1) % 4];
      return ((nextX - x) * (screen[1] - y) - (nextY - y) * (screen[0] - x)) / distance([x, y], [nextX, nextY]);
    });
    const corner = corners.findIndex((each) => distance(each, screen) < GRAB / 1.5);
    const depth = Math.min(...depths);
    const chosen = target.name === store.selected;
    if (chosen && corner >= 0) return { target, pose, opposite: cornersOf(pose)[(corner + 2) % 4] };
    if (depth > -GRAB / 2 && (chosen || depth < GRAB / 2)) return { target, pose, within: depth > GRAB / 2 };
  }
}

function add(mark) {
  edit((work) => {
    const stem = mark.box ? "box" : mark.face ? "face" : "point";
    let number = 1;
    while (work.targets.some(({ name }) => name === `${stem} ${number}`)) number += 1;
    work.targets.push({ name: `${stem} ${number}`, tracker: "default", marks: [mark] });
    return `${stem} ${number}`;
  });
}

/** Save a correction. The dragged pose stays on screen until the server has it. */
export async function place(target, pose, frame = shown.index) {
  Object.assign(gesture, { name: target.name, pose });
  await correct(target.name, markOf(pose, frame), hasRows(target));
  if (!drag) Object.assign(gesture, { name: null, pose: null });
  changed();
}

const pointAt = ([x, y]) => ({ x, y, width: 0, height: 0, angle: 0 });

function marking(from, screen, frame) {
  const { target, pose, opposite, within } = grabbed(screen) ?? {};
  if (!target && distance(from, inPicture(from)) > 0) return {};
  if (target) store.selected = gesture.name = target.name;
  const moved = ([x, y]) => {
    if (!target || opposite) return spanning(opposite ?? from, [x, y]);
    const [newX, newY] = inPicture([pose.x + x - from[0], pose.y + y - from[1]]);
    return { ...pose, x: newX, y: newY };
  };
  return {
    move: (at) => {
      gesture.pose = moved(at);
      if (target && !pose.width) gesture.at = [gesture.pose.x, gesture.pose.y];
    },
    finish: (at, dragged) => {
      if (target && dragged) place(target, moved(at), frame);
      else if (!target || within) add(markOf(dragged ? moved(at) : pointAt(from), frame));
    },
  };
}

/** Say where the selected target is, even where it is lost and there is nothing to drag. */
function placing(from, _, frame) {
  const target = selected();
  if (!target) return {};
  const [, , width, height] = target.marks.findLast((mark) => mark.box)?.box ?? [0, 0, 0, 0];
  const poseAt = (at, dragged) => (dragged && width ? spanning(from, at) : { ...pointAt(inPicture(at)), width, height });
  gesture.name = target.name;
  return {
    move: (at) => (gesture.pose = poseAt(at, true)),
    finish: (at, dragged) => {
      store.tool = "mark";
      place(target, poseAt(at, dragged), frame);
    },
  };
}

function scaling(from) {
  const second = Boolean(gesture.line);
  gesture.line ??= [from, from];
  return {
    finish: (_, dragged) => {
      if (!second && !dragged) return;
      const dialog = document.getElementById("length");
      const ends = gesture.line.map(rounded);
      dialog.onsubmit = ({ target: { elements } }) => {
        const [length, unit] = [Number(elements.namedItem("length").value), elements.namedItem("unit").value.trim()];
        edit((work) => void Object.assign(work.space, { scale: [...ends, length], unit }));
      };
      dialog.onclose = () => useTool("mark");
      dialog.showModal();
    },
  };
}

function facing(from, _, frame) {
  return {
    finish: () => {
      add({ frame, face: rounded(inPicture(from)) });
      useTool("mark");
    },
  };
}

function originating() {
  return {
    finish: (at) => {
      edit((work) => void (work.space.origin = rounded(at)));
      useTool("mark");
    },
  };
}

export function useTool(name) {
  [store.tool, gesture.line] = [name, null];
  changed();
}

const TOOLS = { mark: marking, face: facing, place: placing, scale: scaling, origin: originating };

canvas.addEventListener("pointerdown", (event) => {
  if (!store.server) return;
  const screen = placeOf(event, canvas);
  document.activeElement.blur();
  canvas.setPointerCapture(event.pointerId);
  if (event.button !== 0 || event.shiftKey) drag = { start: screen, last: screen };
  else if (store.playing) play(false);
  else if (shown.index !== store.frame) toast("The exact frame is not here yet; mark it when it is.");
  else drag = { start: screen, ...TOOLS[store.tool](toPicture(screen), screen, shown.index) };
  changed();
});

canvas.addEventListener("pointermove", (event) => {
  if (!store.server) return;
  const screen = placeOf(event, canvas);
  gesture.at = toPicture(screen);
  if (gesture.line) gesture.line[1] = gesture.at;
  if (drag?.last) {
    panBy(screen[0] - drag.last[0], screen[1] - drag.last[1]);
    drag.last = screen;
  } else if (drag) {
    drag.dragged ||= distance(screen, drag.start) > CLICK;
    if (drag.dragged) drag.move?.(gesture.at);
  }
  const hit = store.tool === "mark" && !drag && grabbed(screen);
  canvas.style.cursor = drag?.last ? "grabbing" : hit && !hit.opposite ? "move" : "";
  changed();
});

for (const type of ["pointerup", "pointercancel"]) {
  canvas.addEventListener(type, (event) => {
    const finished = drag;
    [drag, gesture.name, gesture.pose] = [null, null, null];
    if (type === "pointerup") finished?.finish?.(toPicture(placeOf(event, canvas)), finished.dragged);
    changed();
  });
}

canvas.addEventListener("pointerleave", () => {
  gesture.at = null;
  changed();
});
canvas.addEventListener("contextmenu", (event) => event.preventDefault());
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), placeOf(event, canvas));
});
