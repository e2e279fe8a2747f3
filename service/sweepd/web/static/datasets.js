import { call } from "./api.js";
import { items, submitting } from "./form.js";
import { refresh } from "./regions.js";

const form = document.getElementById("upload");

function body() {
  const data = new FormData();
  for (const { name, value, dataset } of form.querySelectorAll("[name]")) {
    const values = dataset.kind === "array" ? items(value).map((item) => item.trim()) : [value];
    for (const each of values.filter(Boolean)) data.append(name, each);
  }
  for (const row of form.querySelectorAll(".part")) {
    const [file] = row.querySelector("[type=file]").files;
    const [domain, split] = [...row.querySelectorAll("[data-part]")].map((i) => i.value.trim());
    if (file) data.append(domain || split ? `${domain}:${split}` : "file", file);
  }
  return data;
}

document.getElementById("add-part")?.addEventListener("click", () => {
  const row = form.querySelector(".part").cloneNode(true);
  for (const input of row.querySelectorAll("input")) input.value = "";
  document.getElementById("parts").append(row);
});

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const waiting = document.getElementById("uploading");
  waiting.hidden = false;
  await submitting(form, async () => {
    const { name } = await (await call("/api/v1/datasets", "POST", body())).json();
    form.reset();
    await refresh();
    document.getElementById(`dataset-${name}`).scrollIntoView({ block: "center" });
  });
  waiting.hidden = true;
});
