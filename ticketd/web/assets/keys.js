// The keyboard: letters choose, Enter sends, arrows move between questions.

import { renew, sendBatch, sendRevision } from "./actions.js";
import { isFilled, openCards, remember } from "./cards.js";
import { $, $$ } from "./given.js";
import { focusOn } from "./view.js";

const SECOND_KEY_MS = 700;
const touchOnly = matchMedia("(hover: none) and (pointer: coarse)");
let last = null;

const isEditable = (card) => card.dataset.mode === "open" || (card.dataset.mode === "revisable" && card.hasAttribute("data-ui-draft"));

function optionFor(card, typed) {
  const byNumber = (input) => /^\d+$/.test(typed) && $(".label", input.parentNode).textContent === typed;
  return $$("input", card).find((input) => input.dataset.letter === typed || byNumber(input));
}

// Two keys in quick succession may be one option, such as AB or the 10 of a rating.
function choose(card, key, now) {
  const pair = last?.card === card && now - last.at < SECOND_KEY_MS && optionFor(card, last.key + key);
  if (pair && last.input?.type === "checkbox") last.input.checked = !last.input.checked;
  const input = pair || optionFor(card, key);
  last = pair ? null : { card, key, input, at: now };
  if (!input) return false;
  input.checked = input.type === "radio" || !input.checked;
  remember(card);
  (input.checked && !input.value ? $("textarea", card) : card).focus({ preventScroll: true });
  input.parentNode.scrollIntoView({ block: "nearest" });
  return true;
}

function enter(form, card, force) {
  if (form.classList.contains("stalled")) return renew(form);
  if (card && card.dataset.mode !== "open") {
    if (!isEditable(card)) return $('[data-do="revise"]', card)?.click();
    // After a lost race, this Enter may have been meant for the first answer. It takes another to revise.
    return $('[data-part="notice"]', card).textContent ? $('[data-do="send-revision"]', card).focus() : sendRevision(card);
  }
  const open = openCards(form);
  const next = card && !force && open.slice(open.indexOf(card) + 1).find((each) => !isFilled(each));
  return next ? focusOn(next) : sendBatch(form);
}

function move(card, step) {
  const all = $$("#blocks .card");
  const next = card ? all[all.indexOf(card) + step] : all.find((each) => each.getBoundingClientRect().bottom > 100);
  focusOn(next);
  return Boolean(next);
}

// True if the key was the page's.
function handle(event) {
  const { key, target } = event;
  const [form, card] = [target.closest("#blocks form"), target.closest(".card")];
  const typing = target.matches("textarea, select, input[type=search]");
  const modified = event.ctrlKey || event.metaKey;
  if (key === "Enter") {
    if (!form || event.shiftKey || target.matches("a, button, summary, select") || target.closest(".chain")) return false;
    if (typing && touchOnly.matches && !modified) return false; // A phone has no Shift+Enter.
    if (!event.repeat) enter(form, card, modified);
    return true;
  }
  if (key === "Escape" && card) card.focus({ preventScroll: true });
  if (typing || modified || event.altKey) return false;
  if (key === "?") return !$("#settings").showModal();
  if (key === "ArrowDown" || key === "ArrowUp") {
    const onCard = target === card || (target === document.body && document.body.dataset.view !== "order");
    return onCard && move(card, key === "ArrowDown" ? 1 : -1);
  }
  if (key === "/" && !(card && isEditable(card)) && !$("#search").hidden) return !$("#search").focus();
  const chosen = card ?? (target.closest("#blocks") ? null : openCards(document).find(isInView));
  if (!chosen || !isEditable(chosen) || key.length !== 1 || key === " " || event.repeat) return false;
  if (key === "/" || !$("input", chosen)) {
    $("textarea", chosen).focus();
    return key === "/";
  }
  return choose(chosen, key.toUpperCase(), event.timeStamp);
}

function isInView(card) {
  const { top, bottom } = card.getBoundingClientRect();
  return bottom > 100 && top < innerHeight;
}

export function listen() {
  document.addEventListener("keydown", (event) => {
    // The Enter that ends an input method's composition is not the user's. Safari marks it only with 229.
    if (event.isComposing || event.keyCode === 229 || $("dialog[open]")) return;
    if (handle(event)) event.preventDefault();
  });
}
