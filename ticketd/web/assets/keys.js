// The keyboard: letters choose, Enter sends, arrows move between questions.

import { revise, send, sendRevision } from "./actions.js";
import * as attention from "./attention.js";
import { appendText, isEditable, isFilled, isLate } from "./cards.js";
import { revealError, setError, toast } from "./feedback.js";
import { $, $$, t } from "./given.js";
import * as typing from "./typing.js";

const touchOnly = matchMedia("(hover: none) and (pointer: coarse)");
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
  const doubtful = typing.settleRun(card);
  if (doubtful) {
    setError(card, t("doubtful", doubtful));
    revealError(card);
    return attention.offer(card);
  }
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
  if (target.matches("textarea") && !force && (event.shiftKey || touchOnly.matches)) return false;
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
  const atTheEnd = next === target && attention.hasKeys(next);
  if (!atTheEnd) attention.moveTo(next);
  return !atTheEnd;
}

function onText(card, text) {
  if (!admits(card) || !isEditable(card)) return;
  typing.endRun();
  appendText(card, text);
}

function onCharacter(event, card) {
  const { key, target, timeStamp } = event;
  const editable = Boolean(card) && isEditable(card);
  if (key === " " && target.matches("button, summary")) return false;
  if (editable && !$("input", card)) {
    onText(card, key);
    return true;
  }
  const inWord = editable && typing.continues(card, key, timeStamp);
  if (key === " " && !inWord) return target.matches(".card input") && !admits(card);
  if (key === "?" && !inWord) $("#settings").showModal();
  else if (key === "/" && !editable && !$("#search").hidden) $("#search").focus();
  else if (key === "/") onText(card, "");
  else if (!event.repeat && admits(card) && editable) typing.type(card, key, timeStamp);
  return true;
}

// True if the key was the page's.
function handle(event) {
  const { key, target } = event;
  const card = target.closest(".card");
  if (key === "Enter") return onEnter(event, card);
  if (key === "Escape" && card) card.focus({ preventScroll: true });
  const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (target.matches(FIELDS) || shortcut) return false;
  if (isCharacter(key)) return onCharacter(event, card);
  // The accent of a dead key is composed only inside a field.
  if (key === "Dead") onText(card, "");
  if (key === "Backspace" && card && attention.hasKeys(card)) typing.undoRun(card);
  if (key.startsWith("Arrow") || key === "Tab" || key === "Escape") typing.endRun();
  if (key === "ArrowDown" || key === "ArrowUp") return onArrow(target, card, key === "ArrowDown" ? 1 : -1);
  // Among radio buttons, the left and right arrows choose.
  return key.startsWith("Arrow") && target.matches(".card input") && !admits(card);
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
