// What every page does: buttons and dialogs that call the API, and links that only change the view.

import { call, signOut } from "./api.js";
import { read, submitting } from "./form.js";
import { refresh } from "./regions.js";

const notice = document.getElementById("error");

export function report(error) {
  notice.textContent = error.message;
  notice.hidden = false;
  notice.scrollIntoView({ block: "nearest" });
}

async function press({ call: url, method = "POST", confirm: question, then }) {
  if (question && !confirm(question)) return;
  notice.hidden = true;
  await call(url, method);
  if (then) location.assign(then);
  else await refresh();
}

addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (!target) return;
  if (target.id === "sign-out") signOut().catch(report);
  if (target.dataset.call) press(target.dataset).catch(report);
  if (target.dataset.open) document.getElementById(target.dataset.open).showModal();
  if ("view" in target.dataset && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    history.replaceState(null, "", target.href);
    refresh().catch(report);
  }
});

for (const form of document.querySelectorAll("dialog form[data-call]")) {
  form.addEventListener("submit", (event) => {
    if (event.submitter?.formMethod === "dialog") return;
    event.preventDefault();
    submitting(form, async () => {
      await call(form.dataset.call, "POST", read(form));
      form.closest("dialog").close();
      await refresh();
    });
  });
}
