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

// Local storage belongs to one port, so no other server of this host is sent the token.
const TOKEN = `ticketd-token:${repository.id}`;
let token = repository.token;
try {
  if (token) localStorage.setItem(TOKEN, token);
  token ??= localStorage.getItem(TOKEN);
} catch (error) {
  console.warn("This browser is signed in only until the tab is reloaded:", error);
}
addEventListener("storage", (event) => event.key === TOKEN && (token = event.newValue));
if (location.search) history.replaceState(history.state, "", location.pathname + location.hash);

export const ask = (path, options) => fetch(path, { ...options, headers: { Authorization: `Bearer ${token}` } });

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
