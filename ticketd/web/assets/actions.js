// What the buttons do.

import * as cards from "./cards.js";
import * as drafts from "./drafts.js";
import { $, $$, call, explain, t } from "./given.js";
import { currentView, focusOn, letGo, refresh, repaint } from "./view.js";

const TOAST_SECONDS = 6;
// After these, the card itself shows what has happened.
const SHOWN_BY_THE_CARD = ["already-answered", "stale-revision", "withdrawn", "conflict", "question-changed"];

function toast(text, link, warning = false) {
  const element = Object.assign(document.createElement("p"), { className: warning ? "toast warn" : "toast" });
  element.append(text);
  if (link) element.append(Object.assign(document.createElement("a"), { href: link, textContent: t("review") }));
  $$(".toast:not(.warn)").forEach((each) => each.remove());
  $("#toasts").append(element);
  setTimeout(() => element.remove(), TOAST_SECONDS * (warning ? 3000 : 1000));
}

// Makes one write for a form at a time. `done` gets the reply, before the view is drawn again.
async function write(form, errorPlace, name, request, done) {
  if (form.hasAttribute("data-ui-busy")) return;
  form.toggleAttribute("data-ui-busy", true);
  cards.showError(errorPlace, "");
  try {
    const reply = await call(name, { order: form.dataset.order, ...request });
    done(reply);
    reply.warnings.forEach((warning) => toast(warning, null, true));
  } catch (error) {
    cards.showError(errorPlace, explain(error));
  }
  form.removeAttribute("data-ui-busy");
  await refresh();
  repaint();
}

function complain(holders) {
  const faulty = holders.filter(cards.fault);
  for (const holder of faulty) cards.showError(holder, cards.fault(holder));
  if (faulty.length) focusOn(cards.isCard(faulty[0]) && !cards.isFilled(faulty[0]) ? faulty[0] : $("textarea", faulty[0]));
  return faulty.length > 0;
}

// Returns what settles the cards, given the reply. Whatever is typed while the request travels is kept.
function settler(form, sending, phrase) {
  const sent = new Map(sending.map((card) => [card, drafts.get(cards.keyOf(card))]));
  return ({ answered, refused }) => {
    for (const [card, draft] of sent) {
      const error = refused[cards.numberOf(card)];
      // A hint is about the command line.
      if (error && !SHOWN_BY_THE_CARD.includes(error.code)) cards.showError(card, error.message);
      if (!answered.includes(cards.numberOf(card))) continue;
      if (drafts.get(cards.keyOf(card)) === draft) drafts.drop(cards.keyOf(card));
      letGo(cards.keyOf(card));
    }
    const { order } = form.dataset;
    const names = `${order} ${answered.map((number) => `Q-${number}`).join(", ")}`;
    if (answered.length) toast(t(phrase, names), `#order/${order}/${answered[0]}`);
  };
}

// To what is left of this batch, else to the next one.
async function thenMoveOn(form, action) {
  const later = $$("#blocks > form").filter((each) => form.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING);
  await action;
  const active = document.activeElement;
  if (active !== document.body && !form.contains(active)) return;
  if (active.closest("[data-ui-draft]") || $("footer > .error", form).textContent) return;
  const left = form.isConnected && ($(".card[data-ui-draft]", form) ?? cards.openCards(form)[0] ?? $('[data-do="resume"]', form));
  const next = () => later.filter((each) => each.isConnected).flatMap(cards.openCards)[0] ?? cards.openCards(document)[0];
  focusOn(left || (currentView() === "inbox" ? next() : (active.closest(".card") ?? $(".card", form))));
}

export function sendBatch(form) {
  const open = cards.openCards(form);
  const filled = open.filter(cards.isFilled);
  const note = $$(".overall", form).find(cards.isFilled);
  const due = open.filter((card) => filled.includes(card) || card.hasAttribute("data-required"));
  if (complain(due.length || note ? [...due, ...(note ? [note] : [])] : open.slice(0, 1))) return;
  const request = { answers: filled.map(cards.entryOf) };
  const noteDraft = note && drafts.get(cards.keyOf(note));
  if (note) request.note = { number: cards.numberOf(note), text: noteDraft.text };
  const settle = settler(form, filled, "sent");
  const sending = write(form, $("footer", form), "answer", request, (reply) => {
    settle(reply);
    if (reply.noted && drafts.get(cards.keyOf(note)) === noteDraft) drafts.drop(cards.keyOf(note));
  });
  return thenMoveOn(form, sending);
}

export function sendRevision(card) {
  if (complain([card])) return;
  const form = card.closest("form");
  const request = { ...cards.entryOf(card), seen: Number(card.dataset.revision) };
  card.focus({ preventScroll: true });
  return thenMoveOn(form, write(form, card, "revise", request, settler(form, [card], "revised")));
}

// A step that has no Hold option is stopped by any words of the user's own.
export function hold(form) {
  const open = cards.openCards(form);
  const card = open.find((each) => !cards.isFilled(each)) ?? open.at(-1);
  const field = $("textarea", card);
  for (const input of $$("input", card)) input.checked = input.value === card.dataset.hold;
  if (!card.dataset.hold && !field.value.trim()) field.value = t("hold");
  cards.remember(card);
  return sendBatch(form);
}

export function resume(form) {
  const chain = Number($(".chain", form).dataset.chain);
  const request = { chain, items: new FormData(form).getAll("item").filter(Boolean) };
  const done = () => toast(t("resumed", `${form.dataset.order} D${chain}`));
  return thenMoveOn(form, write(form, $("footer", form), "resume", request, done));
}

export function renew(form) {
  const holder = $("[data-draft]", form);
  if (complain([holder])) return;
  return write(form, holder, "renew", { text: $("textarea", holder).value }, () => {
    drafts.drop(cards.keyOf(holder));
    toast(t("renewed", form.dataset.order), `#order/${form.dataset.order}`);
  });
}

function confirmed() {
  const dialog = $("#confirm");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((done) => dialog.addEventListener("close", () => done(dialog.returnValue === "discard"), { once: true }));
}

export async function discard(holder) {
  const text = drafts.get(cards.keyOf(holder))?.text.trim();
  const unchanged = text === JSON.parse(holder.dataset.answer ?? "{}").text;
  if (text && !unchanged && !(await confirmed())) return;
  drafts.drop(cards.keyOf(holder));
  cards.showError(holder, "");
  holder.focus({ preventScroll: true });
  repaint();
  return dismiss(holder);
}

export function dismiss(holder) {
  letGo(cards.keyOf(holder));
  const form = holder.closest("form");
  return form ? thenMoveOn(form, refresh()) : refresh();
}
