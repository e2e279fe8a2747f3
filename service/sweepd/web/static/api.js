// Requests to the server, with the session's proof.

const PROOF = "sweepd-proof";

export const proofHeader = () => ({ "X-Sweepd-Proof": localStorage.getItem(PROOF) ?? "" });

export function askToSignIn() {
  location.assign(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
}

/** As `fetch`, which cannot say how much of a body it has sent. */
const fetchWithProgress = (url, { method, body, headers, onProgress }) =>
  new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded, total);
    request.onload = () => resolve(new Response(request.response || null, { status: request.status }));
    request.onerror = request.onabort = reject;
    request.send(body);
  });

async function send(url, options) {
  let response;
  try {
    response = await (options.onProgress ? fetchWithProgress : fetch)(url, options);
  } catch {
    throw new Error("The server cannot be reached.");
  }
  if (response.ok) return response;
  const { detail = `The server answered ${response.status}.`, problems } = await response
    .json()
    .catch(() => ({}));
  throw Object.assign(new Error(detail), { status: response.status, problems });
}

/** The response, or an error with the API's `problems`. A plain object is sent as JSON.
 * `onProgress` is given the bytes sent and their total. */
export async function call(url, method = "GET", body = undefined, headers = {}, onProgress = undefined) {
  if (body?.constructor === Object) body = JSON.stringify(body);
  try {
    return await send(url, { method, body, onProgress, headers: { ...headers, ...proofHeader() } });
  } catch (error) {
    if (error.status === 401) askToSignIn();
    throw error;
  }
}

export async function signIn(secret) {
  if (/[^ -~]/.test(secret)) throw new Error("a token holds only ASCII characters");
  const headers = { Authorization: `Bearer ${secret}` };
  const response = await send("/session", { method: "POST", headers });
  localStorage.setItem(PROOF, (await response.json()).proof);
}

export const isSignedIn = async () =>
  localStorage.getItem(PROOF) && (await fetch("/api/v1/status", { headers: proofHeader() })).ok;

export async function signOut() {
  await call("/session", "DELETE");
  localStorage.removeItem(PROOF);
  location.assign("/sign-in");
}
