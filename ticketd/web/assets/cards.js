// Keeps the fields and their drafts in step.

import * as drafts from "./drafts.js";
import { $, $$, setText, t } from "./given.js";

const READING_MS = 700;

export const keyOf = (holder) => holder.dataset.draft;
export const numberOf = (holder) => Number(keyOf(holder).split("/")[1]);
export const isCard = (element) => element.classList.contains("card");
export const openCards = (within) => $$('.card[data-mode="open"]', within);
export const isFilled = (holder) => {
  const draft = drafts.get(keyOf(holder));
  return Boolean(draft && (draft.text.trim() || draft.letters.length));
};

const length = (text) => [...text.trim()].length;

// "Other" is the letter "".
function write(holder, letters, text) {
  const labels = $$("input", holder)
    .filter((input) => letters.includes(input.value))
    .map((input) => $(".label", input.parentNode).textContent);
  const seen = drafts.get(keyOf(holder))?.seen ?? Number(holder.dataset.revision);
  if (letters.length || text || holder.dataset.mode === "revisable") {
    drafts.set(keyOf(holder), { letters, labels, text, seen, stamp: holder.dataset.stamp });
  } else {
    drafts.drop(keyOf(holder));
  }
  showError(holder, "");
  paint(holder.closest("#blocks > *"));
}

export function remember(holder) {
  write(holder, $$("input:checked", holder).map((input) => input.value), $("textarea", holder).value);
}

export function clearChoice(card) {
  write(card, [], $("textarea", card).value);
}

export function beginRevision(card) {
  const { letters, text } = JSON.parse(card.dataset.answer ?? '{"letters": [], "text": ""}');
  write(card, letters, text);
}

export function showError(holder, text) {
  const place = $(":scope > .error", holder) ?? $("footer > .error, .error", holder.closest("form") ?? holder);
  if (place) setText(place, text);
  $("textarea", holder)?.setAttribute("aria-invalid", Boolean(text));
}

// Why this cannot be sent, if it cannot.
export function fault(holder) {
  const draft = drafts.get(keyOf(holder));
  const limit = Number($("textarea", holder).dataset.limit);
  if (draft && length(draft.text) > limit) return t("too-long", limit);
  if (!isCard(holder)) return "";
  if (!isFilled(holder)) return t($("input", holder) ? "need-answer" : "need-text");
  if (draft.stamp !== holder.dataset.stamp && draft.letters.length) return t("changed");
  return draft.letters.includes("") && !draft.text.trim() ? t("need-text") : "";
}

export function entryOf(card) {
  const { letters, text } = drafts.get(keyOf(card));
  return { number: numberOf(card), stamp: card.dataset.stamp, letters: letters.filter(Boolean), text };
}

function notice(card, draft) {
  if (!draft) return "";
  if (card.dataset.mode === "closed") return t("late-closed");
  if (draft.stamp !== card.dataset.stamp) return t("changed");
  if (card.dataset.mode === "open" || draft.seen === Number(card.dataset.revision)) return "";
  return t(draft.seen ? "late-revision" : "late");
}

function paintCard(card, draft) {
  const letters = draft?.stamp === card.dataset.stamp ? draft.letters : [];
  const inputs = $$("input", card);
  for (const input of inputs) input.checked = letters.includes(input.value);
  card.toggleAttribute("data-ui-chosen", letters.length > 0);
  const [place, words] = [$(':scope > [data-part="notice"]', card), notice(card, draft)];
  const offer = $('[data-do="send-revision"]', card);
  if (offer && words && words !== place.textContent) {
    // A click that was meant for Send must not overrule an answer that has not been read.
    offer.disabled = true;
    setTimeout(() => (offer.disabled = false), READING_MS);
  }
  setText(place, words);
  $('[data-do="details"]', card)?.setAttribute("aria-expanded", card.hasAttribute("data-ui-details"));
  const own = !inputs.length || letters.includes("");
  setText($(".field label", card), t(own ? "your-answer" : letters.length ? "note-optional" : "note-or-answer"));
}

function paintHolder(holder) {
  const draft = drafts.get(keyOf(holder));
  const field = $("textarea", holder);
  const text = draft?.text ?? "";
  if (field.value !== text) field.value = text;
  holder.toggleAttribute("data-ui-draft", Boolean(draft));
  const [counter, used, limit] = [$(".counter", holder), length(text), Number(field.dataset.limit)];
  setText(counter, limit < 1000 || used > limit * 0.8 ? `${used} / ${limit}` : "");
  counter.toggleAttribute("data-ui-over", used > limit);
  if (isCard(holder)) paintCard(holder, draft);
  const choices = $('[data-part="choices"]', holder);
  if (choices) setText(choices, draft?.labels.join(", ") ?? "");
}

export function paint(block) {
  (block.dataset.draft ? [block] : $$("[data-draft]", block)).forEach(paintHolder);
  const send = $('[data-part="send"]', block);
  if (!send) return;
  const open = openCards(block);
  const filled = open.filter(isFilled).length;
  setText(send, open.length > 1 && filled ? t("send-some", filled, open.length) : t("send"));
  send.toggleAttribute("data-ui-ready", filled > 0 || !open.length);
}
