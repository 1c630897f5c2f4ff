// The keyboard: characters are text, Enter sends, arrows move between questions.

import { revise, send, sendRevision } from "./actions.js";
import * as attention from "./attention.js";
import { appendText, isEditable, isFilled, isLate } from "./cards.js";
import { revealError, toast } from "./feedback.js";
import { $, $$, t } from "./given.js";

const FIELDS = "textarea, select, input[type=search]";

const isCharacter = (key) => [...key].length === 1;

// Whether a key may act on this question. If not, the person is told what to do.
function admits(card) {
  if (card && attention.hasKeys(card)) {
    if (attention.isInView(card)) return true;
    attention.lead(card);
  }
  const soon = attention.keyIgnored() || $("[data-ui-busy]");
  if ($("#blocks .card")) toast("hint", t(soon ? "keys-paused" : "keys-nowhere"));
  return false;
}

function enterOnOpen(form, card, force) {
  const all = $$(".card", form);
  const later = all.slice(all.indexOf(card) + 1);
  const next = later.find((each) => each.dataset.mode === "open" && !isFilled(each));
  if (force || !next) return send(form);
  // Past a question that someone else has answered, this is not where the person expects to be.
  const skipped = later.slice(0, later.indexOf(next)).some((each) => each.dataset.mode !== "open");
  return skipped ? attention.lead(next) : attention.moveTo(next);
}

function enter(form, card, force) {
  if (!card) return form && !form.hasAttribute("data-late") ? send(form) : admits(null);
  if (!admits(card)) return;
  if (card.dataset.mode === "open") return enterOnOpen(form, card, force);
  if (card.dataset.mode === "closed") return;
  if (!isEditable(card)) {
    revise(card);
    return attention.offer(card);
  }
  // Only the button overrules an answer that came first.
  return isLate(card) ? revealError(card) : sendRevision(card);
}

function onEnter(event, card) {
  const { target } = event;
  const force = event.ctrlKey || event.metaKey;
  if (target.matches("a, button, summary, select, #search")) return false;
  if (target.closest(".chain")) return true;
  // A phone has no Shift+Enter.
  if (target.matches("textarea") && !force && (event.shiftKey || attention.touchOnly.matches)) return false;
  if (event.shiftKey) onText(card, "\n");
  else if (!event.repeat) enter(target.closest("#blocks form"), card, force);
  return true;
}

function onArrow(target, card, step) {
  const reading = !card && (target !== document.body || document.body.dataset.view === "order");
  if (reading || target.matches("pre, table")) return false;
  const all = $$("#blocks .card");
  const next = card ? (all[all.indexOf(card) + step] ?? card) : all.find(attention.isInView);
  if (!next) return false;
  attention.moveTo(next);
  return next !== card;
}

// False if the text has nowhere to go.
function onText(card, text) {
  if (!admits(card) || !isEditable(card)) return false;
  appendText(card, text);
  return true;
}

// Whether the caret could go no further that way.
const isAtEdge = (field, step) => (step > 0 ? field.selectionStart === field.value.length : field.selectionEnd === 0);

function onCharacter({ key, target }, card) {
  if (key === " " && target.matches("button, summary")) return false;
  if (key === " " && target.matches("input")) return Boolean(card) && !admits(card);
  // With the focus in the field, the browser types the character itself.
  if (card && isEditable(card)) return !onText(card, "");
  if (key === " ") return false;
  if (key === "?") $("#settings").showModal();
  else if (key === "/" && !$("#search").hidden) $("#search").focus();
  else admits(card);
  return true;
}

// True if the key was the page's.
function handle(event) {
  const { key, target } = event;
  const card = target.closest(".card");
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (key === "Enter") return onEnter(event, card);
  // From the question itself, Tab goes to its options.
  if (card && (key === "Escape" || (key === "Tab" && attention.isUntouched(target)))) card.focus({ preventScroll: true });
  if ((event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph")) return false;
  if (step && card && target.matches("textarea")) return !event.shiftKey && isAtEdge(target, step) && onArrow(target, card, step);
  if (target.matches(FIELDS) && !attention.isUntouched(target) && !target.closest("[data-ui-busy]")) return false;
  if (isCharacter(key) || key === "Dead" || key === "Backspace") return onCharacter(event, card);
  if (key.startsWith("Arrow") && target.matches('.card [type="radio"]')) return !admits(card);
  return Boolean(step) && onArrow(target, card, step);
}

export function listen() {
  document.addEventListener("keydown", (event) => {
    // The Enter that ends an input method's composition is not the user's. Safari marks it only with 229.
    if (event.isComposing || event.keyCode === 229 || $("dialog[open]")) return;
    if (handle(event)) event.preventDefault();
  });
  document.addEventListener("paste", (event) => {
    const focused = document.activeElement;
    if (focused.matches(FIELDS) || $("dialog[open]")) return;
    event.preventDefault();
    onText(focused.closest(".card"), event.clipboardData.getData("text/plain"));
  });
}
