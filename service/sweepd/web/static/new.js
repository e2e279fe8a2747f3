// The form that builds a spec, previews it with a dry run, and submits it.

import { call } from "./api.js";
import { draft, randomKey } from "./drafts.js";
import { record, restore } from "./entries.js";
import { json, refusal, showProblems, submitting } from "./form.js";
import { showPreview } from "./preview.js";
import { view } from "./regions.js";
import { fields, readSpec, showWhatApplies, startMode } from "./spec-fields.js";

const [form, text, asText, restored, behind] = ["spec", "text", "as-text", "restored", "behind"].map(
  (id) => document.getElementById(id),
);
const dryRun = async (spec) => (await call("/api/v1/experiments/dry-run", "POST", spec)).json();
const stored = draft("new");
/** `text` is null until the user edits it, and `key` makes a repeat of `sent` harmless. */
const state = { entries: {}, query: {}, asText: false, text: null, ...stored.load() };
let resolved = {};
const defaultSpace = {};
let reloading = Promise.resolve();
let turn = 0;
let timer;

/** A `space` replaces the default one, so the user's dimensions are laid over that. */
function written() {
  const [spec, space] = readSpec();
  if (!Object.keys(space).length) return json(spec);
  const declared = JSON.parse(document.getElementById("parameters").dataset.space);
  const free = Object.entries(defaultSpace[spec.trainer] ?? declared).filter(
    ([name]) => !(name in (spec.params ?? {})),
  );
  return json({ ...spec, space: { ...Object.fromEntries(free), ...space } });
}

const ownText = () => state.asText && state.text !== null;

function show() {
  showWhatApplies();
  asText.checked = fields.hidden = state.asText;
  text.readOnly = !state.asText;
  behind.hidden = !(ownText() && state.behind);
  const wanted = ownText() ? state.text : written();
  if (text.value !== wanted) text.value = wanted;
}

/** The spec's text, once the default space under the form's entries is known. */
async function build() {
  await reloading;
  if (ownText()) return state.text;
  const [{ trainer, data, params, selection, objectives, resources }, space] = readSpec();
  if (fields.querySelector("[data-script]")) {
    if (!objectives?.[0].metric) throw refusal("objectives.0", "Name the metric that the script prints.");
  } else if (Object.keys(space).length) {
    // The sampler is left out, since a grid refuses the default ranges that ours may replace.
    const plain = json({ trainer, data, params, selection, objectives, resources });
    defaultSpace[trainer] = (await dryRun(plain)).space;
  }
  show();
  return text.value;
}

async function check() {
  const own = ++turn;
  const outcome = await build().then(dryRun).catch((error) => error);
  if (own !== turn) return;
  const failed = outcome instanceof Error;
  showProblems(form, failed ? outcome : null);
  showPreview(failed ? null : (resolved = outcome));
}

/** Fetches the fields of the chosen trainer and data set, which then get their entries back. */
function reload() {
  reloading = view(`?${new URLSearchParams(state.query)}`).catch((error) => {
    // What the draft names may have been deleted since.
    if (!error.status || !Object.keys(state.query).length) return showProblems(form, error);
    state.query = {};
    return reload();
  });
  return reloading;
}

addEventListener("refreshed", () => {
  restore(fields, state.entries);
  show();
});

form.addEventListener("input", ({ target }) => {
  if (target === asText) state.asText = asText.checked;
  else if (target === text) state.text = text.value;
  else if (target.dataset.reloads) {
    for (const select of [target, fields.querySelector("[data-reloads=dataset]")].filter(Boolean)) {
      state.query[select.dataset.reloads] = select.value;
    }
    reload();
  } else {
    record(state.entries, target);
    if (target.dataset.part === "mode") startMode(target.closest("[data-parameter]"), state.entries, resolved);
  }
  if (fields.contains(target)) state.behind = state.text !== null;
  stored.save(state);
  show();
  turn++;
  clearTimeout(timer);
  timer = setTimeout(check, 400);
});

behind.querySelector("button").addEventListener("click", () => {
  if (!confirm("Replace your text with the form's spec?")) return;
  stored.save(Object.assign(state, { text: null, behind: false }));
  show();
  check();
});

restored.querySelector("button").addEventListener("click", () => {
  stored.discard();
  location.replace("/new");
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  clearTimeout(timer);
  turn++;
  submitting(form, async () => {
    const spec = await build();
    if (state.sent !== spec) stored.save(Object.assign(state, { sent: spec, key: randomKey() }));
    const response = await call("/api/v1/experiments", "POST", spec, { "Idempotency-Key": state.key });
    const { id } = await response.json();
    stored.save(Object.assign(state, { sent: null }));
    stored.sent();
    location.assign(`/experiments/${id}`);
    // The button stays disabled until the next page is here, or this one is come back to.
    await new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
  });
});

// The address wins over the draft, as when a data set's own link led here.
const asked = Object.fromEntries(new URLSearchParams(location.search));
if (Object.keys(asked).some((name) => asked[name] !== state.query[name])) {
  Object.assign(state, { asText: false, behind: state.text !== null });
}
Object.assign(state.query, asked);
restored.hidden = !stored.load();
restore(fields, state.entries);
show();
if (Object.keys(state.query).length > Object.keys(asked).length) reload();
check();
