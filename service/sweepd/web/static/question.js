// One row or image to label, with a control for its class.

import { element } from "./form.js";

const DIGITS = "1234567890";

/** Each class's key: its own name if all are one character, or else a digit. None for many. */
export function keysOf(classes) {
  const names = classes.map((name) => `${name}`.toLowerCase());
  if (names.every((name) => name.length === 1) && new Set(names).size === names.length) return names;
  return classes.length <= DIGITS.length ? [...DIGITS].slice(0, classes.length) : [];
}

const button = (choice, ...children) =>
  Object.assign(element("button", "", ...children), { type: "button", value: choice });

function controls(classes) {
  const keys = keysOf(classes);
  if (keys.length) {
    const hint = (name, i) => (keys[i] === `${name}`.toLowerCase() ? "" : element("kbd", "", keys[i]));
    return classes.map((name, i) => button(i, hint(name, i), `${name}`));
  }
  const input = Object.assign(element("input"), { ariaLabel: "Class", placeholder: "Type its class" });
  input.setAttribute("list", "classes");
  return [input];
}

export function questionCard({ task, row, details: { id, file, values = {}, image } }, classes) {
  const where = [task, `row ${row}`, id != null && `id ${id}`, file].filter(Boolean).join(" · ");
  const cells = Object.entries(values).map(([name, value]) =>
    element("div", "", element("dt", "", name), element("dd", value === null ? "muted" : "", `${value ?? "blank"}`)),
  );
  const card = element(
    "fieldset",
    `card question${image || !cells.length ? " picture" : ""}`,
    element("small", "", where),
    image ? Object.assign(element("img"), { src: image, alt: `The image of row ${row}` }) : "",
    cells.length ? element("dl", "", ...cells) : "",
    element("div", "actions", ...controls(classes), button("unknown", "Cannot tell")),
  );
  return Object.assign(card, { tabIndex: -1, ariaLabel: where });
}

/** `choice` is a class's position, "unknown", text that names no class yet, or undefined. */
export function showChoice(card, choice, classes) {
  card.classList.toggle("answered", choice !== undefined);
  for (const each of card.querySelectorAll("button")) each.ariaPressed = each.value === `${choice}`;
  const input = card.querySelector("input");
  if (!input) return;
  input.ariaInvalid = choice?.typed !== undefined;
  const text = `${choice?.typed ?? classes[choice] ?? ""}`;
  if (input !== document.activeElement) input.value = text;
}
