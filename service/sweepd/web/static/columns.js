// Choosing other kinds and roles for the columns of a data set, as options for reading it again.

import { element } from "./form.js";

const CHOICES = {
  kind: ["number", "category", "boolean", "date"],
  role: ["feature", "label", "domain", "group", "id", "ignored"],
};
const OPTIONS = { feature: "keep", ignored: "ignore", label: "label", domain: "domain_column", group: "group", id: "id" };

/** Puts a menu in place of each kind and role. */
export function makeEditable(table) {
  for (const cell of table.querySelectorAll("[data-choice]:not(:has(select))")) {
    const { choice, column } = cell.dataset;
    const read = cell.textContent;
    const options = [...new Set([...CHOICES[choice], read])].map((name) => new Option(name, name, name === read, name === read));
    cell.replaceChildren(Object.assign(element("select", "", ...options), { ariaLabel: `${column}: ${choice}` }));
  }
}

export const changed = (table) =>
  [...table.querySelectorAll("select")].filter((select) => !select.selectedOptions[0].defaultSelected);

/** The upload's `body` with the table's changes. */
export function overridden(body, table) {
  let entries = [...body];
  const drop = (test) => (entries = entries.filter(([name, value]) => !test(name, value)));
  for (const { value: chosen, parentElement } of changed(table)) {
    const { choice, column } = parentElement.dataset;
    if (choice === "kind") {
      drop((name, value) => name === "kind" && value.startsWith(`${column}=`));
      entries.push(["kind", `${column}=${chosen}`]);
      continue;
    }
    const option = OPTIONS[chosen];
    drop((name, value) => Object.values(OPTIONS).includes(name) && value === column);
    // An earlier choice of the one label, domain, group or id gives way; two new ones are an error.
    drop((name, value) => name === option && !["keep", "ignore"].includes(name) && value === body.get(name));
    entries.push([option, column]);
  }
  const result = new FormData();
  for (const entry of entries) result.append(...entry);
  return result;
}
