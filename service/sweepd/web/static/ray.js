// Runs before Ray's own script, in a sandbox that has no storage and sends no cookie.

{
  const authorization = `Bearer ${document.currentScript.dataset.key}`;

  const address = new URL(location.href);
  address.searchParams.delete("ticket");
  address.hash ||= "#/cluster";
  history.replaceState(null, "", address);

  const notServed = ["jobs", "serve", "metrics", "platform-events"];
  const style = document.head.appendChild(document.createElement("style"));
  style.textContent = `${notServed.map((page) => `nav a[href="#/${page}"]`)} { display: none }`;

  for (const name of ["localStorage", "sessionStorage"]) {
    const items = new Map();
    const value = {
      getItem: (key) => items.get(key) ?? null,
      setItem: (key, item) => void items.set(key, String(item)),
      removeItem: (key) => void items.delete(key),
    };
    Object.defineProperty(window, name, { value });
  }
  Object.defineProperty(document, "cookie", { get: () => "", set() {} });

  const { open } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.open = function (method, url, ...rest) {
    open.call(this, method, url.replace(/^\/(?!ray\/)/, ""), ...rest);
    this.setRequestHeader("Authorization", authorization);
    // The key ends with the server's run and with the session. Loading again gets a new one.
    this.addEventListener("load", () => this.status === 401 && location.reload());
  };

  addEventListener("click", async (event) => {
    const link = event.target.closest?.('a[href^="api/"]');
    if (!link) return;
    event.preventDefault();
    const response = await fetch(link.href, { headers: { authorization } });
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: link.download || "log.txt" }).click();
  });
}
