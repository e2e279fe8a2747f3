// Refreshes the page: every second while something runs, and never so often as to load the server.

import { refresh } from "./regions.js";

const BUSY_MS = 1000;
const IDLE_MS = 5000;
const notice = document.getElementById("offline");
let timer;
let cost = 0;

function schedule() {
  clearTimeout(timer);
  const pause = document.querySelector("[data-busy]") ? BUSY_MS : IDLE_MS;
  timer = setTimeout(poll, Math.max(pause, Math.min(3 * cost, 4 * IDLE_MS)));
}

async function poll() {
  if (document.hidden) return;
  const start = performance.now();
  try {
    await refresh();
    notice.hidden = true;
  } catch (error) {
    notice.textContent = `This page is not up to date. ${error.message}`;
    notice.hidden = false;
    if (error.status === 404) return;
  }
  cost = performance.now() - start;
  schedule();
}

addEventListener("refreshed", schedule);
document.addEventListener("visibilitychange", poll);
schedule();
