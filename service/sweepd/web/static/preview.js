// What a dry run says of a spec.

import { counted, element } from "./form.js";
import { rows } from "./spec-fields.js";

const preview = document.getElementById("preview");
const show = (value) => (typeof value === "number" ? +value.toPrecision(4) : value) + "";

function describe({ choices, otherwise, value, low, high, log, step }) {
  if (choices) return choices.map(show).join(", ");
  if (otherwise) return `${show(value)}, or ${describe(otherwise)}`;
  return `${show(low)} to ${show(high)}${log ? ", log" : ""}${step ? `, by ${step}` : ""}`;
}

function table([head, ...lines]) {
  const row = ([name, ...cells], tag) =>
    element("tr", "", element("th", "", name), ...cells.map((cell) => element(tag, "", cell)));
  const body = lines.map((line) => row(line, "td"));
  return lines.length ? element("div", "scroll", element("table", "compact", row(head, "th"), ...body)) : "";
}

function rowCounts({ train, select, test, folds }) {
  const [trained, selecting, tested] = [train, select, test].map((n) => n.toLocaleString());
  const selection = folds > 1 ? `, in ${folds} folds` : select ? `, ${selecting} to validate` : "";
  return `${trained} to train${selection}, ${tested} to test or predict`;
}

function warnings({ warning, outside_space: outside, sizes, tasks }) {
  const defaults = Object.entries(outside).map(([name, value]) => `${name} ${show(value)}`);
  const said = [
    ["oracle", warning],
    ["warn", defaults.length && `The defaults (${defaults.join(", ")}) lie outside your range. They run first all the same, and can win.`],
    ["warn", sizes?.train <= tasks.length && "Each task trains on one row. A whole number is a count of rows; 1.0 is all of them."],
  ];
  return said.filter(([, text]) => text).map(([tone, text]) => element("p", `notice ${tone}`, text));
}

function facts(plan) {
  const { budget, resources } = plan;
  // A budget of time alone is given the most trials that an experiment may have.
  const trials = budget.trials < preview.dataset.mostTrials || !budget.seconds;
  const limits = [trials && counted(budget.trials, "trial"), budget.seconds && `${budget.seconds} s`];
  const pairs = [
    ["Trainers", plan.candidates.length > 1 ? plan.candidates.map((one) => one.trainer).join(", ") : ""],
    ["Rows", plan.sizes && rowCounts(plan.sizes)],
    ["Selection", plan.tasks.length ? `${plan.selection}. ${plan.splits}` : ""],
    ["Objective", plan.metrics.map(({ goal, label }) => `${goal} ${label}`).join("; ")],
    ["Tasks", plan.tasks.slice(0, 20).join(", ") + (plan.tasks.length > 20 ? ` and ${plan.tasks.length - 20} more` : "")],
    ["Budget", limits.filter(Boolean).join(" or ")],
    ["Space", plan.points ? counted(plan.points, "configuration") : ""],
    ["Each trial", `${resources.cpu} CPU${resources.gpu ? `, ${resources.gpu} GPU` : ""}`],
    ["Device", plan.device_note],
  ].filter(([, value]) => value);
  return element("dl", "", ...pairs.flatMap(([k, v]) => [element("dt", "", k), element("dd", "", v)]));
}

/** With no plan, hides it. */
export function showPreview(plan) {
  preview.hidden = !plan;
  if (!plan) return;
  const samples = plan.samples.slice(0, 3);
  const drawn = (name) => samples.map((sample) => (name in sample ? show(sample[name]) : ""));
  preview.replaceChildren(
    ...warnings(plan),
    facts(plan),
    table([
      ["Samples", ...samples.map((_, i) => `${i + 1}`)],
      ...Object.keys(plan.space).map((name) => [name, ...drawn(name)]),
    ]),
  );
  const unset = document.querySelector("[data-script]") ? "left to the script" : "not used";
  for (const row of rows()) {
    const name = row.dataset.parameter;
    const fixed = name in plan.defaults ? show(plan.defaults[name]) : unset;
    const said = name in plan.space ? `searched: ${describe(plan.space[name])}` : fixed;
    row.querySelector("[data-mode=auto]").textContent = said;
  }
}
