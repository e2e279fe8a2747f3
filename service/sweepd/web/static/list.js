// The list of experiments: its filters, and its ticks, which hold across pages and filters.

import { report } from "./page.js";
import { view } from "./regions.js";

const STORED = "sweepd-ticked";
const ticked = new Set(JSON.parse(sessionStorage.getItem(STORED)));
const [compare, untick] = ["compare", "untick"].map((id) => document.getElementById(id));

function show() {
  sessionStorage.setItem(STORED, JSON.stringify([...ticked]));
  const full = ticked.size >= compare.dataset.most;
  for (const box of document.querySelectorAll("[data-tick]")) {
    box.checked = ticked.has(box.value);
    box.disabled = full && !box.checked;
  }
  compare.textContent = `Compare ticked${ticked.size ? ` (${ticked.size})` : ""}`;
  compare.disabled = untick.hidden = !ticked.size;
}

addEventListener("change", ({ target }) => {
  if (!("tick" in target.dataset)) return;
  ticked[target.checked ? "add" : "delete"](target.value);
  show();
});
compare.addEventListener("click", () => {
  location.assign(`/compare?${new URLSearchParams([...ticked].map((id) => ["id", id]))}`);
});
untick.addEventListener("click", () => {
  ticked.clear();
  show();
});

const filters = document.getElementById("filters");
let timer;
filters?.addEventListener("input", () => {
  const query = new URLSearchParams(location.search);
  for (const [name, text] of [...new FormData(filters), ["page", ""]]) {
    if (text.trim()) query.set(name, text.trim());
    else query.delete(name);
  }
  clearTimeout(timer);
  timer = setTimeout(() => view(`?${query}`).catch(report), 200);
});

addEventListener("refreshed", show);
addEventListener("pageshow", show);
show();
