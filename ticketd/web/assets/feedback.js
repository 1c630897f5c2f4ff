// What the page says about an action: toasts, and errors beside what they are about.

import { $, $$, setText, t } from "./given.js";

const TOAST_SECONDS = { news: 6, hint: 3, warn: 18 };
const timers = new WeakMap();

function expire(element, kind) {
  clearTimeout(timers.get(element));
  timers.set(element, setTimeout(() => element.remove(), TOAST_SECONDS[kind] * 1000));
}

// `kind` is news, hint or warn. Only warnings pile up.
export function toast(kind, text, link) {
  // The same hint again is not read out again, but stays its full time.
  if (kind === "hint" && $(".toast.hint")?.textContent === text) return expire($(".toast.hint"), kind);
  const element = Object.assign(document.createElement("p"), { className: `toast ${kind}`, textContent: text });
  if (link) element.append(Object.assign(document.createElement("a"), { href: link, textContent: t("review") }));
  if (kind !== "warn") $$(`.toast.${kind}`).forEach((each) => each.remove());
  $("#toasts").append(element);
  expire(element, kind);
}

// Whatever is scrolled to, or typed into, stays clear of the toasts and the spare field.
new ResizeObserver(([{ contentRect }]) => {
  document.documentElement.style.setProperty("--foot", `${contentRect.height}px`);
}).observe($("#foot"));
addEventListener("input", ({ target }) => target.matches("#blocks textarea") && target.scrollIntoView({ block: "nearest" }));

export function setError(holder, text) {
  setText($(".error", holder), text);
  $("textarea", holder)?.setAttribute("aria-invalid", Boolean(text));
}

// Scrolls to the error, or to the notice that says why nothing was sent.
export function revealError(holder) {
  const said = $(".error:not(:empty)", holder) ?? $('[data-part="notice"]:not(:empty)', holder);
  (said ?? holder).scrollIntoView({ block: "nearest" });
}
