// From a form's inputs to a document, and from the API's problems back to the inputs.

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className && { className });
  made.append(...children);
  return made;
}

/** Text that is not of its kind is sent as it is, so that the API says what is wrong. */
export function parse(text, kind) {
  if (kind === "exact") return text;
  text = text.trim();
  if (kind === "number" && text && Number.isFinite(Number(text))) return Number(text);
  if (kind === "boolean" && ["true", "false"].includes(text)) return text === "true";
  return text;
}

export const items = (text) => text.split(",").filter((item) => item.trim());

/** The filled-in inputs, nested by their dotted names. */
export function read(form) {
  const result = {};
  for (const input of form.querySelectorAll("[name]:enabled")) {
    if (!input.value.trim()) continue;
    const path = input.name.split(".");
    const last = path.pop();
    const parent = path.reduce((object, key) => (object[key] ??= {}), result);
    parent[last] = parse(input.value, input.dataset.kind);
  }
  return result;
}

function fieldOf(form, name) {
  for (const path = name.split("."); path.length; path.pop()) {
    const field = form.querySelector(`[data-field~="${CSS.escape(path.join("."))}"]`);
    if (field) return field.closest("[hidden]") ? null : field;
  }
  return null;
}

/** Shows the error, and each of its problems at its field. With no error, clears them. */
export function showProblems(form, error) {
  for (const old of form.querySelectorAll(".problem")) old.remove();
  const summary = form.querySelector("[data-problems]");
  summary.textContent = error?.message ?? "";
  summary.hidden = !error;
  for (const { field, message } of error?.problems ?? []) {
    const place = fieldOf(form, field);
    place?.append(element("p", "problem", message));
    place?.closest("details")?.setAttribute("open", "");
  }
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
    form.querySelector(".problem, [data-problems]").scrollIntoView({ block: "nearest" });
  }
  button.disabled = false;
}
