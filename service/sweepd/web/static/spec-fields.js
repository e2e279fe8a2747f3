// The fields of the form for a new experiment: the spec that they make, and which of them apply.

import { entered, record } from "./entries.js";
import { items, parse, read } from "./form.js";

export const fields = document.getElementById("fields");
export const rows = () => [...fields.querySelectorAll("[data-parameter]")];
const part = (row, name) => row.querySelector(`[data-part=${name}]`);

/** The spec without its `space`, and the dimensions that the user has set. */
export function readSpec() {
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
  if (spec.data?.source?.length === 1) [spec.data.source] = spec.data.source;
  return [spec, space];
}

export function showWhatApplies() {
  for (const row of rows()) {
    const mode = part(row, "mode").value;
    for (const inputs of row.querySelectorAll("[data-mode]")) inputs.hidden = inputs.dataset.mode !== mode;
  }
  const { "data.target": target, "data.pairs": pairs } = fields.elements;
  if (target) target.disabled = pairs.value === "all";
  for (const source of fields.querySelectorAll("[name='data.source']")) {
    source.disabled = source.parentElement.hidden = target.disabled || source.value === target.value;
  }
}

/** Starts the inputs of the row's new mode at what the dry run resolved. */
export function startMode(row, entries, { space = {}, defaults = {} }) {
  const dimension = space[row.dataset.parameter] ?? {};
  const fallback = defaults[row.dataset.parameter] ?? "";
  const { low = fallback, high = fallback, log = false } = dimension.otherwise ?? dimension;
  const choices = (dimension.choices ?? [fallback]).join(", ");
  const starts = { value: { value: fallback }, choices: { choices }, range: { low, high } };
  for (const [name, start] of Object.entries(starts[part(row, "mode").value] ?? {})) {
    const input = part(row, name);
    if (entered(entries, input) || input.defaultValue || start === "") continue;
    record(entries, Object.assign(input, { value: start }));
    if (name === "low") record(entries, Object.assign(part(row, "log"), { checked: log }));
  }
}
