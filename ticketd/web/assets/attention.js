// Which question has the keys, and what Enter may send from it. No clock is asked.
//
// A question gets the keys when the person or the page moves to it. It loses them when it is sent, answered
// elsewhere or edited. What is typed always goes into a field. But the page's own move may have cut a sentence
// in two, so after it Enter sends less, until the person moves.

import { $ } from "./given.js";
import { isUnsteady, stateOf } from "./steady.js";

const MARGIN_PX = 40;
let current = null; // {card, state, sends, used}. `sends` is "anything", "choice" or "nothing".
let lastFocused = null;
let untouched = null; // The field that the page has focused, until the person uses it.

export const touchOnly = matchMedia("(hover: none) and (pointer: coarse)");
export const isUntouched = (element) => element === untouched;
export const hasKeys = (card) => current?.card === card && card.isConnected && current.state === stateOf(card);

// A draft that was there before the page came is never sent by an Enter that was meant for something else.
export const isUsed = () => current.used;
export const maySend = (isChoice) => current.sends === "anything" || (current.sends === "choice" && isChoice);

export function release() {
  current?.card.removeAttribute("data-ui-keys");
  current = null;
}

// This is not the person's move.
export function focus(element) {
  lastFocused = element;
  element.focus({ preventScroll: true });
}

// An input method composes only in a field, so the focus must be there before the first key.
// On a touch screen, that would bring up the keyboard.
export function awaitText(card) {
  const field = $("textarea", card);
  if (touchOnly.matches || !field.offsetParent) return;
  focus(field);
  untouched = field;
}

export function attend(card, sends = "anything", used = sends === "anything") {
  release();
  current = { card, state: stateOf(card), sends, used };
  card.toggleAttribute("data-ui-keys", true);
  if (document.activeElement === card) awaitText(card);
}

export function afterRedraw() {
  if (!current || hasKeys(current.card)) return;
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

// A key on a question that is scrolled away may be meant for one that is in view. True if it had to come back.
export function recall(card) {
  if (isInView(card)) return false;
  bringIntoView(card);
  if (hasKeys(card)) attend(card, "nothing");
  return true;
}

// The page's own move. The focus goes there, but the keys do not.
export function rest(element) {
  release();
  focus(element);
}

// The page's own move, to what the person is to read next.
export function lead(element, sends = "choice") {
  rest(element);
  if (element.closest(".card")) attend(element.closest(".card"), sends, false);
}

// The person's move.
export function moveTo(element) {
  rest(element);
  bringIntoView(element);
  if (element.closest(".card")) attend(element.closest(".card"));
}

for (const name of ["pointerdown", "input", "focusout"]) {
  addEventListener(name, ({ target }) => isUntouched(target) && (untouched = null));
}
addEventListener("input", ({ target }) => current?.card.contains(target) && (current.used = true));
addEventListener("pointerdown", ({ target }) => {
  const card = target.closest(".card");
  if (!card) release();
  // What has just slid under the pointer is not what was aimed at.
  else if (!isUnsteady(card)) attend(card);
  else if (!hasKeys(card)) attend(card, "nothing");
});
document.addEventListener("focusin", ({ target }) => {
  // Coming back from another window focuses the same element again, which is no move.
  if (target === lastFocused) return;
  lastFocused = target;
  const card = target.closest(".card");
  if (!card) release();
  else if (!hasKeys(card)) attend(card);
  else if (target === card) awaitText(card);
});
