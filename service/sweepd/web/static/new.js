// The form that builds a spec, previews it with a dry run, and submits it.

import { call } from "./api.js";
import { element, items, parse, read, showProblems, submitting } from "./form.js";
import { refresh } from "./regions.js";

const [form, fields, text, asText, preview] = ["spec", "fields", "text", "as-text", "preview"].map(
  (id) => document.getElementById(id),
);
const rows = () => [...form.querySelectorAll("[data-parameter]")];
const part = (row, name) => row.querySelector(`[data-part=${name}]`);
const dryRun = async (spec) => (await call("/api/v1/experiments/dry-run", "POST", spec)).json();
const show = (value) => (typeof value === "number" ? +value.toPrecision(4) : value) + "";
let resolved = { space: {}, defaults: {} };
let reloading = Promise.resolve();
let turn = 0;
let timer;

function describe({ choices, otherwise, value, low, high, log, step }) {
  if (choices) return choices.map(show).join(", ");
  if (otherwise) return `${show(value)}, or ${describe(otherwise)}`;
  return `${show(low)} to ${show(high)}${log ? ", log" : ""}${step ? `, by ${step}` : ""}`;
}

function readSpec() {
  const spec = read(fields);
  const space = {};
  for (const row of rows()) {
    const { parameter: name, kind } = row.dataset;
    const given = (which) => parse(part(row, which).value, kind);
    const mode = part(row, "mode").value;
    if (mode === "value") (spec.params ??= {})[name] = given("value");
    if (mode === "range") {
      space[name] = { low: given("low"), high: given("high") };
      if (part(row, "log").checked) space[name].log = true;
    }
    if (mode === "choices") {
      space[name] = { choices: items(part(row, "choices").value).map((v) => parse(v, kind)) };
    }
  }
  if (spec.objectives) spec.objectives = [spec.objectives[0] ?? {}, spec.objectives[1]].filter(Boolean);
  if (form.querySelector("[data-task]:not(:checked)")) {
    spec.data.tasks = [...form.querySelectorAll("[data-task]:checked")].map((box) => box.value);
  }
  return [spec, space];
}

/** The spec's text and its dry run. A `space` replaces the default one, so ours is laid over that. */
async function build() {
  await reloading;
  if (asText.checked) return [text.value, await dryRun(text.value)];
  const [spec, space] = readSpec();
  const write = () => {
    const written = JSON.stringify(spec, null, 2);
    if (!asText.checked) text.value = written;
    return written;
  };
  if (Object.keys(space).length) {
    // The sampler is left out, since a grid refuses the default ranges that ours may replace.
    const { trainer, data, params, selection, resources } = spec;
    const plain = await dryRun({ trainer, data, params, selection, resources });
    spec.space = { ...plain.space, ...space };
  }
  const written = write();
  return [written, await dryRun(written)];
}

function showPreview(plan) {
  const { budget, resources, space } = plan;
  const limits = [budget.trials && `${budget.trials.toLocaleString()} trials`, budget.seconds && `${budget.seconds} s`];
  const facts = [
    ["Selection", plan.tasks.length ? `${plan.selection}. ${plan.splits}` : ""],
    ["Objective", plan.objectives.map(({ goal, metric }) => `${goal} ${metric}`).join("; ")],
    ["Tasks", plan.tasks.join(", ")],
    ["Budget", limits.filter(Boolean).join(" or ")],
    ["Space", plan.points ? `${plan.points.toLocaleString()} configurations` : ""],
    ["Each trial", `${resources.cpu} CPU${resources.gpu ? `, ${resources.gpu} GPU` : ""}`],
  ].filter(([, value]) => value);
  const samples = plan.samples.slice(0, 3);
  const row = (name, tag, cells) =>
    element("tr", "", element("th", "", name), ...cells.map((cell) => element(tag, "", cell)));
  const lines = Object.keys(space).map((name) =>
    row(name, "td", samples.map((sample) => (name in sample ? show(sample[name]) : ""))),
  );
  const head = row("Samples", "th", samples.map((_, i) => `${i + 1}`));
  preview.replaceChildren(
    plan.warning ? element("p", "notice oracle", plan.warning) : "",
    element("dl", "", ...facts.flatMap(([k, v]) => [element("dt", "", k), element("dd", "", v)])),
    lines.length ? element("div", "scroll", element("table", "compact", head, ...lines)) : "",
  );
  resolved = plan;
  for (const each of rows()) {
    const name = each.dataset.parameter;
    const fixed = name in plan.defaults ? `${show(plan.defaults[name])}` : "not used";
    const said = name in space ? `searched: ${describe(space[name])}` : fixed;
    each.querySelector("[data-mode=auto]").textContent = said;
  }
}

async function check() {
  const own = ++turn;
  const outcome = await build().catch((error) => error);
  if (own !== turn) return;
  const failed = outcome instanceof Error;
  showProblems(form, failed ? outcome : null);
  preview.hidden = failed;
  if (!failed) showPreview(outcome[1]);
}

/** Shows the inputs of the row's mode, starting from what the dry run resolved. */
function switchMode(row) {
  const name = row.dataset.parameter;
  const mode = part(row, "mode").value;
  const dimension = resolved.space[name] ?? {};
  const fallback = resolved.defaults[name] ?? "";
  const { low = fallback, high = fallback, log = false } = dimension.otherwise ?? dimension;
  for (const inputs of row.querySelectorAll("[data-mode]")) inputs.hidden = inputs.dataset.mode !== mode;
  if (mode === "value" && name in resolved.defaults) part(row, "value").value = fallback;
  if (mode === "choices") part(row, "choices").value ||= (dimension.choices ?? [fallback]).join(", ");
  if (mode === "range") {
    part(row, "low").value ||= low;
    part(row, "high").value ||= high;
    part(row, "log").checked = log;
  }
}

form.addEventListener("input", ({ target }) => {
  if (target.dataset.part === "mode") switchMode(target.closest("[data-parameter]"));
  if (target.dataset.reloads) {
    const query = new URLSearchParams(location.search);
    for (const select of form.querySelectorAll("[data-reloads]")) {
      query.set(select.dataset.reloads, select.value);
    }
    history.replaceState(null, "", `?${query}`);
    reloading = refresh().catch((error) => showProblems(form, error));
  }
  for (const select of form.querySelectorAll("[name='data.source'], [name='data.target']")) {
    select.disabled = form.elements["data.pairs"].value === "all";
  }
  fields.hidden = asText.checked;
  text.readOnly = !asText.checked;
  turn++;
  clearTimeout(timer);
  timer = setTimeout(check, 400);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  clearTimeout(timer);
  turn++;
  submitting(form, async () => {
    const [written] = await build();
    const { id } = await (await call("/api/v1/experiments", "POST", written)).json();
    location.assign(`/experiments/${id}`);
    // The button stays disabled until the next page is here, or this one is come back to.
    await new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
  });
});

check();
