// Which question has the keys. At most one does, and only as the person saw it.
//
// A question gets the keys when the person moves to it. If the page moved there by itself, it gets them
// once the keyboard has been quiet, so what was typed ahead goes nowhere. It loses them when it is sent,
// answered elsewhere or edited, and then no question has them until the person moves.

import { $ } from "./given.js";
import { isUnsteady, stateOf } from "./steady.js";

const GLANCE_MS = 400;
const QUIET_MS = 1000;
const MARGIN_PX = 40;
let current = null; // {card, state, ready}
let timer;
let lastIgnored = -Infinity;
let lastFocused = null;
let untouched = null; // The field that the page has focused, until the person uses it.

export const touchOnly = matchMedia("(hover: none) and (pointer: coarse)");
export const isUntouched = (element) => element === untouched;

const isCurrent = (card) => current?.card === card && card.isConnected && current.state === stateOf(card);

export const hasKeys = (card) => isCurrent(card) && current.ready;

export function release() {
  clearTimeout(timer);
  current?.card.removeAttribute("data-ui-keys");
  current = null;
}

// An input method composes only in a field, so the focus must be there before the first key.
// On a touch screen, that would bring up the keyboard.
export function awaitText(card) {
  const field = $("textarea", card);
  if (touchOnly.matches || !field.offsetParent) return;
  field.focus({ preventScroll: true });
  untouched = field;
}

export function attend(card) {
  release();
  current = { card, state: stateOf(card), ready: true };
  card.toggleAttribute("data-ui-keys", true);
  if (document.activeElement === card) awaitText(card);
}

export function offer(card) {
  release();
  current = { card, state: stateOf(card), ready: false };
  const wait = Math.max(GLANCE_MS, lastIgnored + QUIET_MS - performance.now());
  timer = setTimeout(() => (isCurrent(card) ? attend(card) : release()), wait);
}

// Returns whether a pause is all that it takes for keys to work again.
export function keyIgnored() {
  lastIgnored = performance.now();
  const offered = Boolean(current) && isCurrent(current.card);
  if (offered) offer(current.card);
  return offered;
}

export function afterRedraw() {
  if (!current || isCurrent(current.card)) return;
  if (untouched) rest(current.card);
  else release();
}

export function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > $(".top").offsetHeight + MARGIN_PX && top < innerHeight - MARGIN_PX;
}

export function bringIntoView(element, toTop = false) {
  const fits = (each) => each.offsetHeight < innerHeight - 100;
  // A whole batch is better in view than one of its questions.
  const panel = element.closest(".panel");
  const target = panel && fits(panel) ? panel : element;
  target.scrollIntoView({ block: toTop || !fits(target) ? "start" : "nearest" });
}

// The page's own move. The focus goes there, but the keys do not.
export function rest(element) {
  release();
  lastFocused = element;
  element.focus({ preventScroll: true });
}

// The page's own move, to a question that the person is to read next.
export function lead(element, toTop = false) {
  rest(element);
  bringIntoView(element, toTop);
  if (element.closest(".card")) offer(element.closest(".card"));
}

// The person's move, by a key.
export function moveTo(card) {
  rest(card);
  bringIntoView(card);
  arrive(card);
}

function arrive(element) {
  const card = element.closest(".card");
  if (!card) release();
  else if (hasKeys(card)) return;
  else if (isUnsteady(card)) offer(card);
  else attend(card);
}

for (const name of ["pointerdown", "input", "focusout"]) {
  addEventListener(name, ({ target }) => isUntouched(target) && (untouched = null));
}
addEventListener("pointerdown", ({ target }) => arrive(target));
document.addEventListener("focusin", ({ target }) => {
  // Coming back from another window focuses the same element again, which is no move.
  const moved = target !== lastFocused;
  lastFocused = target;
  if (moved) arrive(target);
});
