// Keeps the fields and their drafts in step. A holder is any element with a draft; a card holds a question's.

import * as drafts from "./drafts.js";
import { setError } from "./feedback.js";
import { $, $$, setText, t } from "./given.js";
import { OTHER, inWords, meaning } from "./meaning.js";

export const keyOf = (holder) => holder.dataset.draft;
export const draftOf = (holder) => drafts.get(keyOf(holder));
export const numberOf = (holder) => Number(keyOf(holder).split("/")[1]);
export const isCard = (element) => element.classList.contains("card");
export const openCards = (within) => $$('.card[data-mode="open"]', within);
export const isFilled = (holder) => Boolean(draftOf(holder)?.text.trim() || draftOf(holder)?.letters.length);
export const isEditable = (card) => card.dataset.mode === "open" || (card.dataset.mode === "revisable" && Boolean(draftOf(card)));

// The question was edited after the draft was begun.
const isStale = (card) => Boolean(draftOf(card)) && draftOf(card).stamp !== card.dataset.stamp;

// An answer came after the draft was begun.
export const isLate = (card) => card.dataset.mode !== "open" && draftOf(card).seen !== Number(card.dataset.revision);

const lettersOf = (card) => (draftOf(card) && !isStale(card) ? draftOf(card).letters : []);

// The options and the text that the draft comes to. A letter that was typed for an older question names nothing.
export function meaningOf(holder) {
  const inputs = isCard(holder) && !isStale(holder) ? $$(".option input", holder) : [];
  const options = inputs.map(({ value, dataset, parentNode }) => ({ value, letter: dataset.letter, label: $(".label", parentNode).textContent }));
  return meaning({ options, multi: inputs[0]?.type === "checkbox" }, lettersOf(holder), draftOf(holder)?.text ?? "");
}

export const choicesOf = (card) => meaningOf(card).chosen.map((each) => each.value).filter((value) => value !== OTHER);

// As the daemon counts: the first line keeps its indent.
const length = (text) => [...text.trimEnd().replace(/^\s*\n/, "")].length;

function update(holder, change) {
  const { stamp, revision, mode } = holder.dataset;
  const empty = { letters: [], labels: [], text: "", seen: Number(revision), stamp };
  const draft = { ...(draftOf(holder) ?? empty), ...change };
  if (draft.letters.length || draft.text || mode === "revisable") drafts.set(keyOf(holder), draft);
  else drafts.drop(keyOf(holder));
  setError(holder, "");
  paint(holder.closest("#blocks > *"));
}

// Choosing, even choosing nothing, says that the question has been read as it now stands. Typing does not.
export function setChoice(card, letters) {
  const chosen = $$("input", card).filter((input) => letters.includes(input.value));
  const labels = chosen.map((input) => $(".label", input.parentNode).textContent);
  update(card, { letters, labels, stamp: card.dataset.stamp });
}

export const toggleAlways = (card) => update(card, { always: !draftOf(card)?.always });

export const setDraftText = (holder, text) => update(holder, { text });

// Why this cannot be sent, if it cannot.
export function fault(holder) {
  const { chosen, text } = meaningOf(holder);
  const limit = Number($("textarea", holder).dataset.limit);
  if (length(text) > limit) return t("too-long", limit);
  if (!isCard(holder)) return holder.hasAttribute("data-required") && !text.trim() ? t("need-words") : "";
  if (!isFilled(holder)) return t($("input", holder) ? "need-answer" : "need-text");
  if (isStale(holder)) return t("changed-unsent");
  return chosen.some((each) => each.value === OTHER) && !text.trim() ? t("need-text") : "";
}

export function entryOf(card) {
  const { stamp, always } = draftOf(card);
  return { number: numberOf(card), stamp, letters: choicesOf(card), text: meaningOf(card).text, always };
}

function summary(holder, named) {
  if (!isCard(holder)) return `${t("note")} ${inWords(meaningOf(holder))}`;
  const words = inWords(meaningOf(holder));
  return words && [named && `Q-${numberOf(holder)}`, words, draftOf(holder).always && `(${t("always")})`].filter(Boolean).join(" ");
}

function label(button, verb, holders, named) {
  const what = holders.filter(isFilled).map((each) => summary(each, named)).filter(Boolean);
  setText(button, what.length ? t("sends", verb, what.join(" · ")) : verb);
}

function notice(card) {
  if (!draftOf(card)) return "";
  if (card.dataset.mode === "closed") return t("late-closed");
  if (isStale(card)) return t("changed");
  if (!isLate(card)) return "";
  return t(draftOf(card).seen ? "late-revision" : "late");
}

function fieldLabel(card) {
  const letters = lettersOf(card);
  if (!$("input", card) || letters.includes(OTHER)) return t("your-answer");
  return t(letters.length ? "note-optional" : "note-or-answer");
}

function paintCard(card) {
  const letters = lettersOf(card);
  const meant = meaningOf(card).chosen.map((each) => each.value);
  for (const input of $$(".option input", card)) {
    input.checked = letters.includes(input.value);
    input.parentNode.toggleAttribute("data-ui-meant", meant.includes(input.value));
  }
  const revision = $('[data-do="send-revision"]', card);
  if (revision) label(revision, t("reopen" in card.dataset ? "revise-reopen" : "send-revision"), [card], false);
  card.toggleAttribute("data-ui-chosen", letters.length > 0);
  card.toggleAttribute("data-ui-stale", isStale(card) && card.dataset.mode !== "closed");
  setText($(':scope > [data-part="notice"]', card), notice(card));
  setText($(".field label", card), fieldLabel(card));
  $('[data-do="always"]', card)?.setAttribute("aria-pressed", Boolean(draftOf(card)?.always));
  $('[data-do="details"]', card)?.setAttribute("aria-expanded", card.hasAttribute("data-ui-details"));
}

function paintHolder(holder) {
  const draft = draftOf(holder);
  const field = $("textarea", holder);
  const text = draft?.text ?? "";
  if (field.value !== text) field.value = text;
  holder.toggleAttribute("data-ui-draft", Boolean(draft));
  const [counter, used, limit] = [$(".counter", holder), length(text), Number(field.dataset.limit)];
  setText(counter, limit < 1000 || used > limit * 0.8 ? `${used} / ${limit}` : "");
  counter.toggleAttribute("data-ui-over", used > limit);
  if (isCard(holder)) paintCard(holder);
  const choices = $('[data-part="choices"]', holder);
  if (choices) setText(choices, draft?.labels.join(", ") ?? "");
}

export function paint(block) {
  (block.dataset.draft ? [block] : $$("[data-draft]", block)).forEach(paintHolder);
  const send = $('[data-part="send"]', block);
  if (!send) return;
  const open = openCards(block);
  const filled = open.filter(isFilled).length;
  const verb = open.length > 1 && filled ? t("send-some", filled, open.length) : t("send");
  label(send, verb, [...open, ...$$(".overall", block)], open.length > 1);
  send.toggleAttribute("data-ui-ready", filled > 0 || !open.length);
}
