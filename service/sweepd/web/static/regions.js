// Bringing a page up to date: each `data-live` region is replaced when the server's copy changes.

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

function replace(old, fresh) {
  const { id: focusedId } = document.activeElement;
  const kept = [...old.querySelectorAll("[id]")].map((e) => [e.id, e.checked, e.scrollLeft]);
  localTimes(fresh);
  old.replaceWith(fresh);
  for (const [id, checked, scrollLeft] of kept) {
    const element = document.getElementById(id);
    if (element && checked) element.checked = true;
    if (element && scrollLeft) element.scrollLeft = scrollLeft;
    if (id === focusedId) element?.focus({ preventScroll: true });
  }
}

// A click is lost if its element is replaced between the press and the release.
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
  for (const fresh of regions(new DOMParser().parseFromString(html, "text/html"))) {
    const old = document.getElementById(fresh.id);
    if (old && served.get(fresh.id) !== fresh.outerHTML) {
      served.set(fresh.id, fresh.outerHTML);
      replace(old, fresh);
    }
  }
  dispatchEvent(new Event("refreshed"));
}

localTimes(document);
