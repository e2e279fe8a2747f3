// What a user has entered but not sent. It outlives Back, a reload and signing in again.

export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function draft(name) {
  if (!history.state?.visit) history.replaceState({ visit: randomKey() }, "");
  const unsent = `sweepd-draft:${document.querySelector("[data-user]").dataset.user}:${name}`;
  // Each entry in the browser's history keeps its own copy, so that two tabs do not mix theirs.
  const own = `${unsent}:${history.state.visit}`;
  return {
    load: () => JSON.parse(sessionStorage.getItem(own) ?? localStorage.getItem(unsent)),
    save(value) {
      sessionStorage.setItem(own, JSON.stringify(value));
      localStorage.setItem(unsent, JSON.stringify(value));
    },
    /** A new visit starts afresh, while Back still shows what was sent. */
    sent: () => localStorage.removeItem(unsent),
    discard() {
      sessionStorage.removeItem(own);
      localStorage.removeItem(unsent);
    },
  };
}
