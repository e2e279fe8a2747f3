// Following a link sends only the cookie, which opens nothing, so this asks again with the proof.
// It waits for the reply and writes it in place, so that history and scrolling work as usual.

{
  const ask = (method, url) => {
    const request = new XMLHttpRequest();
    request.open(method, url, false);
    request.setRequestHeader("Accept", "text/html");
    request.setRequestHeader("X-Sweepd-Proof", localStorage.getItem("sweepd-proof") ?? "none");
    request.send();
    if (request.status !== 401 && new URL(request.responseURL).pathname !== "/sign-in") {
      return request.responseText;
    }
    const next = location.pathname + location.search + location.hash;
    location.replace(`/sign-in?${new URLSearchParams({ next })}`);
  };

  // Downloads and Ray's dashboard need their own replies' headers, so they go by a one-use ticket.
  const needsTicket = (url) => url.origin === location.origin && /^\/(api|ray)\b/.test(url.pathname);

  const withTicket = (address, use) => {
    const url = new URL(address);
    const path = decodeURIComponent(url.pathname);
    const reply = ask("POST", `/session/tickets?${new URLSearchParams({ path })}`);
    if (!reply) return;
    url.searchParams.set("ticket", JSON.parse(reply).ticket);
    use(url.href);
  };

  const follow = (event) => {
    const link = event.target.closest?.("a[href]");
    if (!link?.href || !needsTicket(new URL(link.href))) return;
    const plain = link.href;
    withTicket(plain, (url) => (link.href = url));
    setTimeout(() => (link.href = plain));
  };

  if (needsTicket(location)) {
    withTicket(location.href, (url) => location.replace(url));
  } else {
    document.write(ask("GET", location.href) ?? "");
    addEventListener("click", follow);
  }
}
