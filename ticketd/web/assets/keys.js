// The keyboard: characters are text, Enter sends, arrows move between questions.

import { revise, send, sendRevision } from "./actions.js";
import * as attention from "./attention.js";
import { draftOf, isEditable, isFilled, isLate, meaningOf } from "./cards.js";
import { revealError, toast } from "./feedback.js";
import { $, $$, t } from "./given.js";
import * as spare from "./spare.js";

const FIELDS = "textarea, select, input[type=search]";

const isCharacter = (key) => [...key].length === 1;
const isBusy = (element) => Boolean(element.closest("[data-ui-busy]"));
const isField = (element) => element.matches(FIELDS) && !isBusy(element);

// False, so that a check can end with it.
function hint(phrase) {
  if ($("#blocks .card")) toast("hint", t(phrase));
  return false;
}

// Whether a key that is not text may act on this question.
const admits = (card) => (attention.hasKeys(card) ? !attention.recall(card) : hint("keys-nowhere"));

// Whether this Enter is surely meant for what the question holds.
function isMeant(card, force) {
  if (!attention.isUsed()) return isFilled(card) && hint("keys-unread");
  return force || attention.maySend(!meaningOf(card).text) || hint("keys-led");
}

function enterOnOpen(form, card, force) {
  const all = $$(".card", form);
  const later = all.slice(all.indexOf(card) + 1);
  const next = later.find((each) => each.dataset.mode === "open" && !isFilled(each));
  if (force || !next) return send(form);
  // The next keys may be meant for a question that someone else has answered, so they must not reach the one after.
  const skipped = later.slice(0, later.indexOf(next)).find((each) => each.dataset.mode !== "open");
  if (!skipped) return attention.moveTo(next);
  attention.rest(skipped);
  attention.bringIntoView(skipped);
}

function enter(form, card, force) {
  if (!card) return form && !form.hasAttribute("data-late") ? send(form) : hint("keys-nowhere");
  if (!admits(card) || card.dataset.mode === "closed") return;
  if (!isEditable(card)) return revise(card);
  if (!isMeant(card, force)) return;
  if (card.dataset.mode === "open") return enterOnOpen(form, card, force);
  // Only the button overrules an answer that came first.
  return isLate(card) ? revealError(card) : sendRevision(card);
}

function onEnter(event, card) {
  const { target } = event;
  const force = event.ctrlKey || event.metaKey;
  if (target === spare.field) return spare.isWaiting();
  if (target.matches("a, button, summary, select, #search")) return false;
  if (target.closest(".chain") || isBusy(target)) return true;
  // A phone has no Shift+Enter.
  if (target.matches("textarea") && !force && (event.shiftKey || attention.touchOnly.matches)) return false;
  if (event.shiftKey) return !openField(card);
  if (!event.repeat) enter(target.closest("#blocks form"), card, force);
  return true;
}

function onArrow(target, card, step) {
  const idle = target === spare.field || (target === document.body && document.body.dataset.view !== "order");
  if ((!card && !idle) || target.matches("pre, table")) return false;
  const all = $$("#blocks .card");
  const next = card ? (all[all.indexOf(card) + step] ?? card) : all.find(attention.isInView);
  if (!next) return false;
  attention.moveTo(next);
  return next !== card;
}

const takesText = (card) => Boolean(card) && !isBusy(card) && (Boolean(draftOf(card)) || (attention.hasKeys(card) && isEditable(card)));

// Puts the focus where text belongs now, and gives that field. The browser then types or pastes by itself.
function openField(card) {
  if (!takesText(card)) {
    spare.open();
    return spare.field;
  }
  const field = $("textarea", card);
  attention.focus(field);
  field.setSelectionRange(field.value.length, field.value.length);
  return field;
}

// Whether the caret could go no further that way.
const isAtEdge = (field, step) => (step > 0 ? field.selectionStart === field.value.length : field.selectionEnd === 0);

function onCharacter({ key, target }, card) {
  if (key === " " && target.matches("button, summary, input") && !isBusy(target)) return target.matches(".card input") && !admits(card);
  // On a question that has just lost the keys, these are the rest of a sentence.
  const browsing = !isBusy(target) && (!card || (attention.hasKeys(card) && !takesText(card)));
  if (browsing && key === " ") return false;
  if (browsing && key === "?") $("#settings").showModal();
  else if (browsing && key === "/" && !$("#search").hidden) $("#search").focus();
  else return !openField(card);
  return true;
}

// True if the key was the page's.
function handle(event) {
  const { key, target } = event;
  const card = target.closest(".card");
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (key === "Enter") return onEnter(event, card);
  if (key === "Tab" && attention.hasKeys(card)) attention.attend(card);
  if (key === "Escape" && target === spare.field) target.blur();
  // From the question itself, Tab goes to its options.
  if (card && (key === "Escape" || (key === "Tab" && attention.isUntouched(target)))) attention.focus(card);
  if ((event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph")) return false;
  if (step && target.matches(".card textarea, #spare textarea")) return !event.shiftKey && isAtEdge(target, step) && onArrow(target, card, step);
  if (isField(target)) return false;
  if (isCharacter(key) || key === "Dead" || (key === "Backspace" && takesText(card))) return onCharacter(event, card);
  if (key.startsWith("Arrow") && target.matches('.card [type="radio"]')) return !admits(card);
  return Boolean(step) && onArrow(target, card, step);
}

function insert(text, card) {
  const field = openField(card);
  if (takesText(card)) attention.recall(card);
  field.setRangeText(text.replace(/\r\n?/g, "\n"), field.value.length, field.value.length, "end");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

export function listen() {
  document.addEventListener("keydown", (event) => {
    // The Enter that ends an input method's composition is not the user's. Safari marks it only with 229.
    if (event.isComposing || event.keyCode === 229 || $("dialog[open]") || $("#content").hidden) return;
    if (handle(event)) event.preventDefault();
  });
  document.addEventListener("paste", (event) => {
    const focused = document.activeElement;
    if (isField(focused) || $("dialog[open]") || $("#content").hidden) return;
    event.preventDefault();
    insert(event.clipboardData.getData("text/plain"), focused.closest(".card"));
  });
  document.addEventListener("beforeinput", (event) => {
    const { target, data } = event;
    if (!isBusy(target)) return target.closest(".card") && attention.recall(target.closest(".card"));
    // What is on the screen is what was sent. A touch screen's keyboard gets here with no key.
    event.preventDefault();
    if (data) insert(data, null);
  });
}
