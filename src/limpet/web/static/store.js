// What the page knows, and every change to the project. The server holds the truth; edits are sent in order.

export const store = {
  server: null, // the last answer of api/state
  frame: 0, // the playhead
  selected: null, // a target's name
  tool: "mark",
  playing: false,
  range: null, // the frames that the timeline shows; null for all
  undo: [],
  redo: [],
  saving: 0,
  offline: false,
};

const listeners = [];
let scheduled = false;

export const onChange = (listener) => listeners.push(listener);

/** Tell every part of the page, once, before the next paint. */
export function changed() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    if (store.server) for (const listener of listeners) listener();
  });
}

export const targets = () => store.server.work.targets;
export const selected = () => targets().find((target) => target.name === store.selected);
export const isFace = (target) => target.marks.some((mark) => mark.face);
/** The name of the rows that stand for a target: a face's are its nose's. */
export const leadOf = (target) => (isFace(target) ? `${target.name}.nose` : target.name);
export const colourOf = (index) => store.server.colours[index % store.server.colours.length];
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

let toastTimer;

export function toast(text) {
  const element = document.getElementById("toast");
  element.textContent = text;
  element.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), 6000);
}

export async function request(path, query = {}, options = {}) {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options);
  if (response.ok) return response;
  throw new Error(response.status === 400 ? (await response.json()).error : `The server answered ${response.status}.`);
}

export const ask = async (...parts) => (await request(...parts)).json();

/** A function that keeps one answer fresh: it asks again when the question has changed, but never twice at once. */
export function follower(path, take) {
  let asked, busy;
  return async (query) => {
    const key = JSON.stringify([query, store.server.version]);
    if (busy || key === asked) return;
    [asked, busy] = [key, true];
    take(await ask(path, query).catch(() => null), query);
    busy = false;
    changed();
  };
}

let queue = Promise.resolve();
let pollTimer;

/** Run `step`, which gives the server's state, after all earlier ones. */
function send(step) {
  queue = queue.then(async () => {
    try {
      const state = await step().catch((error) => {
        if (!(error instanceof TypeError)) toast(error.message);
        return ask("state");
      });
      if (state.error && state.error !== store.server?.error) toast(state.error);
      [store.server, store.offline] = [state, false];
      if (!selected()) store.selected = targets().at(-1)?.name ?? null;
    } catch {
      store.offline = true;
    }
    clearTimeout(pollTimer);
    pollTimer = setTimeout(refresh, store.server?.running || !store.server?.video.counted ? 150 : 2000);
    changed();
  });
  return queue;
}

export const refresh = () => send(() => ask("state"));
export const run = (query = {}) => send(() => ask("run", query, { method: "POST" }));
export const stop = () => send(() => ask("stop", {}, { method: "POST" }));

function save(step) {
  store.saving += 1;
  changed();
  return send(() => step().finally(() => (store.saving -= 1)));
}

function put(work) {
  return ask("work", {}, { method: "POST", body: JSON.stringify({ revision: store.server.revision, work }) });
}

/** Let `change` alter a copy of the work, and save that. It may return the name of a target to select. */
export function edit(change) {
  return save(async () => {
    const before = store.server.work;
    const work = structuredClone(before);
    const name = change(work);
    const state = await put(work);
    store.undo.push(before);
    store.redo.length = 0;
    if (typeof name === "string") store.selected = name;
    return state;
  });
}

export function editTarget(name, change) {
  return edit((work) => {
    const target = work.targets.find((each) => each.name === name);
    if (!target) throw new Error(`There is no target named ${name} any more.`);
    return change(target, work);
  });
}

/** Undo or redo: go to the last work on one stack, and leave the present one on the other. */
export function travel(from, to) {
  return save(async () => {
    if (!from.length) return store.server;
    const present = store.server.work;
    const state = await put(from.at(-1));
    from.pop();
    to.push(present);
    return state;
  });
}

/** Put a mark on a target, in place of any on that frame, and track what that changes unless it was never tracked. */
export async function correct(name, mark, retrack) {
  await editTarget(name, (target) => {
    const own = isFace(target) && mark.point ? { frame: mark.frame, face: mark.point } : mark;
    target.marks = [...target.marks.filter(({ frame }) => frame !== mark.frame), own];
    return name;
  });
  if (retrack) await run({ only: name });
}
