// What the server put in the page, and the one way to call it.

const given = JSON.parse(document.getElementById("given").textContent);

export const { repository, views } = given;
export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export function t(name, ...values) {
  return given.phrases[name].replace(/\{(\d)\}/g, (_, index) => values[index]);
}

// Setting the same text again would have a screen reader repeat it.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const explain = (error) => `${error.message} ${error.hint ?? ""}`.trim();

// The pass ends with the daemon, so it may be stored and sent. The key makes the next daemon's pass, so it is neither.
// ops/page.py has the reasons.
const STORED = `ticketd-token:${repository.id}`;
let pass = null;
let key = null;

function keep(fresh) {
  pass = fresh;
  try {
    if (pass) localStorage.setItem(STORED, pass);
    else pass = localStorage.getItem(STORED);
  } catch (error) {
    console.warn("This browser is signed in only until the tab is reloaded:", error);
  }
}

keep(repository.pass);
addEventListener("storage", (event) => event.key === STORED && (pass = event.newValue));
if (location.search) history.replaceState(history.state, "", location.pathname + location.hash);

async function passFor(secret, tenure) {
  const utf8 = new TextEncoder();
  const signer = await crypto.subtle.importKey("raw", utf8.encode(secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signed = await crypto.subtle.sign("HMAC", signer, utf8.encode(tenure));
  return [...new Uint8Array(signed)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

// Any program may have taken the port. Only the daemon can show the key that the offered pass was made from.
async function isDaemons({ ok, headers }, offered) {
  const tenure = headers.get("Ticketd-Tenure");
  const shown = headers.get("Ticketd-Key");
  if (!tenure) return false;
  if (!shown) return !ok;
  return shown === key || !crypto.subtle || (await passFor(shown, tenure)) === offered;
}

export async function ask(path, options) {
  async function offer(offered) {
    const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${offered}` } });
    if (!(await isDaemons(response, offered))) throw new Error("Another server has replied.");
    key = response.headers.get("Ticketd-Key") ?? key;
    return response;
  }

  const first = await offer(pass);
  // A browser signs only on HTTPS and loopback.
  if (first.status !== 401 || !key || !crypto.subtle) return first;
  const renewed = await passFor(key, first.headers.get("Ticketd-Tenure"));
  const second = await offer(renewed);
  if (second.headers.has("Ticketd-Key")) keep(renewed);
  return second;
}

// Throws the server's error, or one whose code is "unreachable".
export async function call(name, request, seconds = 90) {
  let refusal;
  try {
    const response = await ask(`api/${name}`, {
      method: "POST",
      body: JSON.stringify(request),
      signal: AbortSignal.timeout(seconds * 1000),
    });
    const reply = await response.json();
    if (response.ok) return reply;
    refusal = reply.error;
  } catch {
    refusal = null;
  }
  throw refusal?.code ? refusal : { code: "unreachable", message: t("unreachable") };
}
