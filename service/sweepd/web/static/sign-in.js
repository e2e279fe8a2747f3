import { isSignedIn, signIn } from "./api.js";
import { report } from "./page.js";

const KEY = /^#[\w-]{32}$/;

function goOn() {
  const next = new URL(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
  next.hash ||= location.hash;
  location.replace(next.origin === location.origin ? next.href : "/");
}

async function enterByAddress() {
  if (!KEY.test(location.hash)) return;
  const key = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  try {
    await signIn(key);
  } catch (error) {
    if (error.status !== 401) throw error;
    if (!(await isSignedIn())) {
      throw new Error("This address has been used, or has expired. “sweepd sign-in” prints a new one.");
    }
  }
  goOn();
}

document.getElementById("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(document.getElementById("token").value.trim()).then(goOn, report);
});
addEventListener("hashchange", () => enterByAddress().catch(report));
enterByAddress().catch(report);
