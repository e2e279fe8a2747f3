// From a form's inputs to a document, and from the API's problems back to the inputs.

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className && { className });
  made.append(...children);
  return made;
}

export const counted = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** A number as it was typed: JavaScript would turn the fraction 1.0 into the count 1. */
class Numeral {
  constructor(text) {
    const whole = /^[+-]?\d+$/.test(text);
    this.text = whole ? `${BigInt(text)}` : `${Number(text)}`.replace(/^-?\d+$/, "$&.0");
  }
}

export function json(value, indent = "") {
  if (value instanceof Numeral) return value.text;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((item) => json(item, indent)).join(", ")}]`;
  const lines = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([key, item]) => `\n${indent}  ${JSON.stringify(key)}: ${json(item, `${indent}  `)}`);
  return lines.length ? `{${lines.join(",")}\n${indent}}` : "{}";
}

/** Text that is not of its kind is sent as it is, so that the API says what is wrong. */
export function parse(text, kind) {
  if (kind === "exact") return text;
  if (kind === "array") return items(text);
  text = text.trim();
  const decimal = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) && Number.isFinite(+text);
  if (kind === "number" && decimal) return new Numeral(text);
  if (kind === "boolean" && ["true", "false"].includes(text)) return text === "true";
  return text;
}

export const items = (text) => text.split(",").map((item) => item.trim()).filter(Boolean);

/** The filled-in inputs, nested by their dotted names. Boxes that share a name give a list, which
 * `data-omit` leaves out when `all` or `none` of them are ticked. */
export function read(form) {
  const result = {};
  const inputs = form.querySelectorAll("[name]:enabled");
  for (const [name, alike] of Map.groupBy(inputs, (input) => input.name)) {
    const [{ type, value, dataset }] = alike;
    if (!value.trim()) continue;
    const path = name.split(".");
    const last = path.pop();
    const parent = path.reduce((object, key) => (object[key] ??= {}), result);
    const ticked = alike.filter((box) => box.checked).map((box) => box.value);
    if (type !== "checkbox") parent[last] = parse(value, dataset.kind);
    else if (ticked.length !== { all: alike.length, none: 0 }[dataset.omit]) parent[last] = ticked;
  }
  return result;
}

/** A browser refuses a file that has been saved again since it was chosen. */
export async function hasChanged(file) {
  const reader = file?.stream().getReader();
  return reader?.read().then(() => reader.cancel(), () => true);
}

export function fieldOf(form, name) {
  for (const path = name.split("."); path.length; path.pop()) {
    const field = form.querySelector(`[data-field~="${CSS.escape(path.join("."))}"]`);
    if (field) return field.closest("[hidden]") ? null : field;
  }
  return null;
}

export const labelOf = (field) => field.querySelector("span, strong, h2").textContent;

/** An error that `showProblems` shows at the field with that name. */
export const refusal = (field, message) =>
  Object.assign(new Error(message), { problems: [{ field, message }] });

function linkTo(field) {
  const link = Object.assign(element("button", "link", labelOf(field)), { type: "button" });
  link.onclick = () => field.querySelector("input, select").focus();
  return link;
}

/** Shows each of the error's problems once: at its field, or else in the form's summary. A problem
 * with no message only marks its field. With no error, clears them. */
export function showProblems(form, error) {
  for (const old of form.querySelectorAll(".problem")) old.remove();
  const lines = error?.problems?.some(({ message }) => message) || !error ? [] : [error.message];
  const marked = new Set();
  for (const { field, message } of error?.problems ?? []) {
    const place = field && fieldOf(form, field);
    if (place) {
      marked.add(place);
      place.append(element("p", "problem", message ?? ""));
      place.closest("details")?.setAttribute("open", "");
    } else if (message) lines.push(field ? `${field}: ${message}` : message);
  }
  const summary = form.querySelector("[data-problems]");
  summary.replaceChildren(lines.join("\n"));
  // In a long form the field may be far from the button.
  if (marked.size && "links" in summary.dataset) {
    summary.append(`${lines.length ? "\n" : ""}Please correct:`, ...[...marked].map(linkTo));
  }
  summary.hidden = !summary.textContent;
}

/** Runs `work` with the form's main button disabled, and shows what goes wrong. */
export async function submitting(form, work) {
  const button = form.querySelector("button.primary");
  button.disabled = true;
  showProblems(form, null);
  try {
    await work();
  } catch (error) {
    showProblems(form, error);
    const shown = ".problem:not(:empty), [data-problems]:not([hidden])";
    form.querySelector(shown).scrollIntoView({ block: "nearest" });
  }
  button.disabled = false;
}
