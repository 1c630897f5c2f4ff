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

async function passFor(tenure) {
  const utf8 = new TextEncoder();
  const signer = await crypto.subtle.importKey("raw", utf8.encode(key), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signed = await crypto.subtle.sign("HMAC", signer, utf8.encode(tenure));
  return [...new Uint8Array(signed)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

export async function ask(path, options) {
  async function offer(offered) {
    const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${offered}` } });
    if (!response.headers.has("Ticketd-Tenure")) throw new Error("Another server has replied.");
    key = response.headers.get("Ticketd-Key") ?? key;
    return response;
  }

  const first = await offer(pass);
  // A browser signs only on HTTPS and loopback.
  if (first.status !== 401 || !key || !crypto.subtle) return first;
  const renewed = await passFor(first.headers.get("Ticketd-Tenure"));
  const second = await offer(renewed);
  if (second.status !== 401) keep(renewed);
  return second;
}

// Throws the server's error, or one whose code is "unreachable".
export async function call(name, request, seconds = 90) {
  let reply;
  try {
    const response = await ask(`api/${name}`, {
      method: "POST",
      body: JSON.stringify(request),
      signal: AbortSignal.timeout(seconds * 1000),
    });
    reply = await response.json();
  } catch {
    throw { code: "unreachable", message: t("unreachable") };
  }
  if (reply.error) throw reply.error;
  return reply;
}
