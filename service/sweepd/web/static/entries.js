// A form's entries by field, so that they can be put back when its fields change or it reloads.

const controls = (form) => form.querySelectorAll("input, select");

/** Within a `data-scope`, such as one data set, a field has an entry of its own. */
function key(control) {
  const scope = control.closest("[data-scope]")?.dataset.scope;
  const name = control.name || control.getAttribute("aria-label");
  return JSON.stringify([scope, name, control.type === "checkbox" && control.value]);
}

export const entered = (entries, control) => key(control) in entries;

export function record(entries, control) {
  entries[key(control)] = control.type === "checkbox" ? control.checked : control.value;
}

/** A field with no entry, or with one that it does not offer, gets the server's value. */
export function restore(form, entries) {
  for (const control of controls(form)) {
    const entry = entries[key(control)];
    if (entry) control.closest("details")?.setAttribute("open", "");
    if (control.type === "checkbox") control.checked = entry ?? control.defaultChecked;
    else if (control.options) {
      const options = [...control.options];
      const chosen = options.find((o) => o.value === entry) ?? options.find((o) => o.defaultSelected);
      control.selectedIndex = chosen?.index ?? 0;
    } else if (control.value !== (entry ?? control.defaultValue)) {
      control.value = entry ?? control.defaultValue;
    }
  }
}
