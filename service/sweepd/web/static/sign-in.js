import { signIn } from "./api.js";
import { report } from "./page.js";

async function enter(secret) {
  await signIn(secret);
  const next = new URL(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
  location.replace(next.origin === location.origin ? next.href : "/");
}

function enterByAddress() {
  const key = location.hash.slice(1);
  if (!key) return;
  history.replaceState(null, "", location.pathname + location.search);
  enter(key).catch((error) => {
    const expired = "This address has expired. Use the one printed last, or paste a token.";
    report(error.status === 401 ? new Error(expired) : error);
  });
}

document.getElementById("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  enter(document.getElementById("token").value.trim()).catch(report);
});
addEventListener("hashchange", enterByAddress);
enterByAddress();
