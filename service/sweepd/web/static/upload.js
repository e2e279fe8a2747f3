// Sending files, with a bar and the time left beside the form's button.

import { call } from "./api.js";
import { element } from "./form.js";

const megabytes = (bytes) => (bytes / 1e6).toLocaleString("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 });
const duration = (seconds) => (seconds < 90 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`);

export async function upload(form, url, body) {
  const [shown, bar, words] = [element("span", "progress", ""), element("progress", "", ""), element("span", "muted", "")];
  bar.setAttribute("aria-label", "Upload");
  shown.append(bar, words);
  form.querySelector("button.primary").parentElement.append(shown);
  let [sent, total, began] = [0, Infinity, performance.now()];

  function show() {
    const seconds = (performance.now() - began) / 1000;
    if (sent === total) {
      bar.removeAttribute("value");
      words.textContent = `Reading${seconds < 1 ? "…" : ` for ${duration(seconds)}`}`;
    } else if (sent) {
      bar.value = sent / total;
      const left = seconds < 1 ? "" : `, about ${duration(((total - sent) * seconds) / sent)} left`;
      words.textContent = `Uploading: ${megabytes(sent)} of ${megabytes(total)} MB${left}`;
    }
  }

  const timer = setInterval(show, 1000);
  try {
    return await call(url, "POST", body, {}, (...bytes) => {
      [sent, total] = bytes;
      if (sent === total) began = performance.now();
      show();
    });
  } finally {
    clearInterval(timer);
    shown.remove();
  }
}
