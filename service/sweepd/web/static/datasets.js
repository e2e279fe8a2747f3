// The form that uploads a data set.

import { call } from "./api.js";
import { changed, makeEditable, overridden } from "./columns.js";
import { fieldOf, hasChanged, items, labelOf, refusal, submitting } from "./form.js";
import { refresh } from "./regions.js";
import { upload } from "./upload.js";

const form = document.getElementById("upload");
const rows = () => [...form.querySelectorAll(".part")];

/** The latest upload. While its files are at hand, they can be read again in another way. */
let last;

async function checkUnchanged() {
  const problems = [];
  for (const [i, row] of rows().entries()) {
    const input = row.querySelector("[type=file]");
    if (await hasChanged(input.files[0])) {
      const message = `${input.files[0].name} has changed or moved since you chose it. Choose it again.`;
      problems.push({ field: `file.${i}`, message });
      input.value = "";
    }
  }
  if (problems.length) throw Object.assign(new Error(), { problems });
}

function body() {
  const data = new FormData();
  for (const { name, value, dataset } of form.querySelectorAll("[name]")) {
    for (const each of dataset.kind === "array" ? items(value) : [value]) if (each) data.append(name, each);
  }
  let bytes = 0;
  for (const [i, row] of rows().entries()) {
    const [file] = row.querySelector("[type=file]").files;
    const [domain, split] = [...row.querySelectorAll("[data-part]")].map((input) => input.value.trim());
    if (!file && (domain || split)) throw refusal(`file.${i}`, "Choose a file, or empty this row.");
    if (split && !domain) throw refusal(`domain.${i}`, "Name the domain that this split belongs to.");
    if (file) data.append(domain ? `${domain}:${split}` : "file", file);
    bytes += file?.size ?? 0;
  }
  if (![...data.values()].some((value) => value instanceof File)) throw refusal("file.0", "Choose a file.");
  // The server would stop reading, which a browser reports as a broken connection.
  if (bytes > form.dataset.limitMb * 2 ** 20) {
    throw new Error(`These files are larger than the server's limit of ${form.dataset.limitMb} MiB.`);
  }
  return data;
}

/** The server names options in backticks, as `header=false`. Here they get their fields' labels,
 * and those fields are marked. The advice is too long to stand under one of them. */
function inFormsTerms(error) {
  const [{ field, message = error.message } = {}, ...others] = error.problems ?? [];
  if (field === "name" || others.length) return error;
  const named = new Set([field]);
  const text = message.replace(/`([a-z_]+)(?:=([^`]*))?`/g, (whole, option, value) => {
    const place = fieldOf(form, option);
    named.add(option);
    return place ? `“${labelOf(place)}”${value ? ` set to ${value}` : ""}` : whole;
  });
  return Object.assign(new Error(text), { problems: [...named].map((name) => ({ field: name })) });
}

async function store(sent, from = form) {
  const { name } = await (await upload(from, "/api/v1/datasets", sent)).json();
  last = { name, sent };
}

const lastCard = () => last && document.getElementById(`dataset-${last.name}`);

/** A stored data set never changes, so it is replaced; if that is refused, it is put back. */
async function readAgain(columns) {
  for (const file of [...last.sent.values()].filter((value) => value instanceof File)) {
    if (await hasChanged(file)) throw new Error(`${file.name} has changed or moved since the upload.`);
  }
  await call(`/api/v1/datasets/${last.name}`, "DELETE");
  await store(overridden(last.sent, columns), columns).catch(async (error) => {
    await store(last.sent, columns);
    throw inFormsTerms(error);
  });
  await refresh();
}

document.getElementById("add-part")?.addEventListener("click", () => {
  const row = form.querySelector(".part").cloneNode(true);
  for (const input of row.querySelectorAll("input")) input.value = "";
  for (const problem of row.querySelectorAll(".problem")) problem.remove();
  for (const { dataset } of row.querySelectorAll("[data-field]")) {
    dataset.field = dataset.field.replace("0", rows().length);
  }
  document.getElementById("parts").append(row);
});

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  await submitting(form, async () => {
    await checkUnchanged();
    await store(body()).catch(async (error) => {
      if (!error.status) await checkUnchanged();
      throw inFormsTerms(error);
    });
    form.reset();
    await refresh();
    lastCard().scrollIntoView({ block: "start" });
  });
});

addEventListener("refreshed", () => {
  const columns = lastCard()?.querySelector(".columns form");
  if (!columns) return;
  const button = columns.querySelector("button");
  columns.closest("details").open = true;
  for (const part of columns.querySelectorAll("[data-editable]")) part.hidden = false;
  makeEditable(columns);
  columns.onchange = () => (button.disabled = !changed(columns).length);
  columns.onsubmit = async (event) => {
    event.preventDefault();
    await submitting(columns, () => readAgain(columns));
    columns.onchange();
  };
});
