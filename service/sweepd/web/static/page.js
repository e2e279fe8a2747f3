// What every page does: buttons and dialogs that call the API, and links that only change the view.

import { call, signOut } from "./api.js";
import { randomKey } from "./drafts.js";
import { element, json, read, refusal, showProblems, submitting } from "./form.js";
import { refresh, view } from "./regions.js";

const notice = document.getElementById("error");

/** Shows the error in the card of the button that led to it, or else at the top. */
export function report(error, button) {
  const place = button?.closest(".card")?.querySelector("[data-error]") ?? notice;
  const linked = (part, i) => (i % 2 ? Object.assign(element("a", "", part), { href: `/experiments/${part}` }) : part);
  place.replaceChildren(...error.message.split(/\b([a-f][0-9a-f]{9})\b/).map(linked));
  place.hidden = false;
  place.scrollIntoView({ block: "nearest" });
}

async function press({ call: url, method = "POST", confirm: question, then }) {
  if (question && !confirm(question)) return;
  notice.hidden = true;
  await call(url, method).catch((error) => {
    // It is gone already, as after a reply that was lost.
    if (method !== "DELETE" || error.status !== 404) throw error;
  });
  if (then) location.assign(then);
  else await refresh();
}

addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (!target) return;
  if (target.id === "sign-out") signOut().catch(report);
  if (target.dataset.call) press(target.dataset).catch((error) => report(error, target));
  if (target.dataset.open) {
    const dialog = document.getElementById(target.dataset.open);
    showProblems(dialog, null);
    dialog.showModal();
  }
  if ("view" in target.dataset && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    view(target.href).catch(report);
  }
});

for (const form of document.querySelectorAll("dialog form[data-call]")) {
  let sent, key;
  form.addEventListener("submit", (event) => {
    if (event.submitter?.formMethod === "dialog") return;
    event.preventDefault();
    submitting(form, async () => {
      const body = json(read(form));
      if (body === "{}") throw refusal(form.querySelector("[name]").name, form.dataset.empty);
      if (body !== sent) [sent, key] = [body, randomKey()];
      await call(form.dataset.call, "POST", body, { "Idempotency-Key": key });
      sent = undefined;
      form.closest("dialog").close();
      await refresh();
    });
  });
}
