// Bringing a page up to date: each `data-live` region is edited to match the server's copy. Its
// elements stay, and with them the focus, the scrolling and whatever was typed, ticked or opened.

import { call } from "./api.js";

const regions = (root) => [...root.querySelectorAll("[data-live]")];
const served = new Map(regions(document).map((region) => [region.id, region.outerHTML]));
let latest = 0;

function localTimes(root) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  for (const time of root.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, style);
  }
}

const key = (node) => `${node.nodeName}#${node.getAttribute?.("id")}`;

/** Children are matched by their id, or else by their order among those with the same tag. */
function edit(old, fresh) {
  if (!fresh.attributes) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const unused = Map.groupBy(old.childNodes, key);
  const wanted = [...fresh.childNodes].map((child) => {
    const same = unused.get(key(child))?.shift();
    if (same) edit(same, child);
    return same ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  for (const [i, child] of wanted.entries()) {
    if (old.childNodes[i] !== child) old.insertBefore(child, old.childNodes[i] ?? null);
  }
}

// A click is lost if its element moves between the press and the release.
let released = Promise.resolve();
let release = () => {};
addEventListener("pointerdown", (event) => {
  release();
  if (event.button === 0 && event.target.closest("a, button, [type=checkbox]")) {
    released = new Promise((resolve) => (release = resolve));
  }
});
for (const type of ["pointerup", "pointercancel", "blur"]) {
  addEventListener(type, () => setTimeout(release));
}

export async function refresh() {
  const turn = ++latest;
  const html = await (await call(location.href)).text();
  await released;
  if (turn !== latest) return;
  const focused = document.activeElement;
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const old of regions(document)) {
    const fresh = page.getElementById(old.id);
    if (!fresh) old.remove();
    else if (served.get(fresh.id) !== fresh.outerHTML) {
      served.set(fresh.id, fresh.outerHTML);
      localTimes(fresh);
      edit(old, fresh);
    }
  }
  // An element loses the focus when it is moved.
  if (document.activeElement !== focused) focused?.focus({ preventScroll: true });
  dispatchEvent(new Event("refreshed"));
}

/** Shows this page with another query, without a new entry in the browser's history. */
export function view(url) {
  history.replaceState(history.state, "", url);
  return refresh();
}

localTimes(document);
