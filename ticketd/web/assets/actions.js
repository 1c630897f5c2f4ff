// What the buttons do.

import * as attention from "./attention.js";
import * as cards from "./cards.js";
import * as drafts from "./drafts.js";
import { revealError, setError, toast } from "./feedback.js";
import { $, $$, explain, t } from "./given.js";
import { inWords } from "./meaning.js";
import * as spare from "./spare.js";
import * as steady from "./steady.js";
import { currentView, letGo, refresh, repaint } from "./view.js";
import * as writes from "./writes.js";

// After these, the card itself shows what has happened.
const SHOWN_BY_THE_CARD = ["already-answered", "stale-revision", "withdrawn", "conflict", "question-changed"];

const post = (form, name, request, holders = []) => writes.write(name, { order: form.dataset.order, ...request }, holders.map(cards.keyOf));

// Runs one write for a form at a time, and draws the view again. `action` gives the reply.
// A failure is shown at `holder`, and a question's refusal at that question.
// `finishes` says that nothing will be left to answer in the form, so the keys need not wait for the reply.
async function write(form, holder, action, finishes = false) {
  if (form.hasAttribute("data-ui-busy")) return;
  const later = $$("#blocks > form").filter((each) => form.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING);
  const failures = new Map();
  steady.setBusy(form, "sending");
  attention.release();
  const ahead = finishes && goAhead(later);
  if (!ahead) spare.borrowFocus(form);
  $$(".error", form).forEach((each) => each.replaceChildren());
  try {
    const { warnings, refused = {} } = await action();
    warnings.forEach((warning) => toast("warn", warning));
    for (const card of $$(".card", form)) {
      const error = refused[cards.numberOf(card)];
      // Its hint is about the command line.
      if (error) failures.set(card, { ...error, hint: "" });
    }
  } catch (error) {
    failures.set(holder, error);
  }
  // It stays busy until it shows the result: type-ahead would else begin a draft on what was just sent.
  steady.setBusy(form, "drawing");
  const inView = ahead && attention.isInView(ahead);
  await refresh().finally(() => steady.setIdle(form));
  repaint();
  if (inView && attention.hasKeys(ahead)) attention.bringIntoView(ahead);
  if (failures.get(holder)?.arrived?.()) failures.clear();
  if (failures.size) showFailures(form, failures);
  else if (!ahead) moveOn(form, later);
}

function firstOpen(places) {
  const open = places.filter((each) => each.isConnected).flatMap(cards.openCards);
  return open.find((card) => !card.closest("[data-ui-busy]"));
}

// Gives the keys to the inbox's next question, and returns it.
function goAhead(later) {
  if (currentView() !== "inbox" || attention.touchOnly.matches) return null;
  const next = firstOpen([...later, document]);
  if (!next) return null;
  // The second half of a double click must not land on what the scroll has brought there.
  const before = steady.measure();
  turnTo(next, null);
  steady.compareWith(before);
  return next;
}

function hasLeft(form) {
  const place = spare.whereabouts();
  return place !== document.body && place.isConnected && !form.contains(place);
}

// To a question that needs more. Only the one that was sent from is where the person expects to be.
function turnTo(element, from) {
  if (element.closest(".card")?.contains(from)) return attention.moveTo(element);
  attention.lead(element);
  attention.bringIntoView(element);
}

function showFailures(form, failures) {
  const elsewhere = hasLeft(form);
  for (const [holder, error] of failures) {
    const explained = SHOWN_BY_THE_CARD.includes(error.code) && $('[data-part="notice"]:not(:empty)', holder);
    if (!explained) setError(holder, explain(error));
    const phrase = error.code === "unreachable" ? "unconfirmed" : "not-sent";
    if (elsewhere || !holder.isConnected) toast("warn", t(phrase, form.dataset.id, error.message), form.dataset.link);
  }
  const first = [...failures.keys()].find((holder) => holder.isConnected);
  if (!first || elsewhere) return;
  const from = spare.whereabouts();
  const focused = first.contains(from) ? from : first;
  if (first.dataset.mode === "open" && !$('[data-part="notice"]', first).textContent) turnTo(focused, from);
  else attention.rest(focused);
  revealError(first);
}

// To what is left of this batch, else to the next one. Never to a button or an answer: type-ahead would use it.
function moveOn(form, later) {
  if (hasLeft(form)) return;
  const inInbox = currentView() === "inbox";
  const forms = inInbox ? [form, ...later, document] : [form];
  const next = firstOpen(forms);
  const card = spare.whereabouts().closest(".card");
  if (next && !(form.isConnected && $('[data-do="resume"]', form))) turnTo(next, null);
  else if (card?.isConnected) attention.rest(card);
  else if (!spare.isWaiting()) document.activeElement.blur();
}

function complain(holders) {
  const faulty = holders.filter(cards.fault);
  if (!faulty.length) return false;
  for (const holder of faulty) setError(holder, cards.fault(holder));
  const [first] = faulty;
  const needsChoice = cards.isCard(first) && !cards.isFilled(first);
  turnTo(needsChoice ? first : $("textarea", first), document.activeElement);
  revealError(first);
  return true;
}

function settle(form, sending, { answered }, phrase) {
  for (const card of sending) if (answered.includes(cards.numberOf(card))) letGo(cards.keyOf(card));
  const names = `${form.dataset.id} ${answered.map((number) => `Q-${number}`).join(", ")}`;
  if (answered.length) toast("news", t(phrase, names), `${form.dataset.link}/${answered[0]}`);
}

// `hold` is a chain to stop, if every answer stands.
function sendBatch(form, hold) {
  const open = cards.openCards(form);
  const filled = open.filter(cards.isFilled);
  const note = $$(".overall", form).find(cards.isFilled);
  const due = open.filter((card) => filled.includes(card) || card.hasAttribute("data-required"));
  if (note) due.push(note);
  if (!due.length) return complain(open.slice(0, 1));
  if (complain(due)) return;
  const request = { answers: filled.map(cards.entryOf), hold };
  if (note) request.note = { number: cards.numberOf(note), text: cards.draftOf(note).text };
  const holder = due.find((each) => each.contains(document.activeElement)) ?? due.at(-1);
  const action = async () => {
    const reply = await post(form, "answer", request, note ? [...filled, note] : filled);
    if (reply.noted) toast("news", t("noted", form.dataset.id), form.dataset.link);
    settle(form, filled, reply, "sent");
    return reply;
  };
  return write(form, holder, action, filled.length === open.length && !$(".chain", form));
}

// Renew, tell, reopen or rule: a text that answers no question.
function sendText(form) {
  const holder = $("[data-draft]", form);
  const { move, id, link } = form.dataset;
  if (!move || complain([holder])) return;
  return write(form, holder, async () => {
    const reply = await post(form, move, { text: $("textarea", holder).value }, [holder]);
    toast("news", t(`${move}-done`, id), link);
    return reply;
  });
}

export function removeRuling(form, number) {
  return write(form, $("[data-draft]", form), async () => {
    const reply = await post(form, "unrule", { number });
    toast("news", t("unrule-done", number));
    return reply;
  });
}

export const send = (form) => (form.matches(".batch") ? sendBatch(form) : sendText(form));

// A revision starts empty, so that nothing of another's answer is committed as the user's.
export function revise(card) {
  cards.setChoice(card, []);
  attention.moveTo(card);
  if (!$("input", card)) $("textarea", card).focus();
}

export function sendRevision(card) {
  if (complain([card])) return;
  const form = card.closest("form");
  const request = { ...cards.entryOf(card), seen: Number(card.dataset.revision), reopen: "reopen" in card.dataset };
  let phrase = "revised";
  if ($('[data-part="reopens"]', card)) phrase = "revised-chain";
  if (request.reopen) phrase = "revised-order";
  return write(form, card, async () => {
    const reply = await post(form, "revise", request, [card]);
    settle(form, [card], reply, phrase);
    return reply;
  });
}

const chainOf = (form) => Number($(".chain", form).dataset.chain);

export function hold(form) {
  const open = cards.openCards(form);
  const ships = (card) => cards.choicesOf(card).includes(card.dataset.ships);
  const card = open.find((each) => !cards.choicesOf(each).length || ships(each));
  // The choices are sent, and the chain stops at the step after them.
  if (!card) return sendBatch(form, chainOf(form));
  // No step comes after Ship, so that choice is kept in words.
  if (ships(card)) cards.setDraftText(card, t("sends", t("hold"), inWords(cards.meaningOf(card))));
  cards.setChoice(card, card.dataset.hold ? [card.dataset.hold] : []);
  // A step that has no Hold option is stopped by any words of the user's own.
  if (!cards.isFilled(card)) cards.setDraftText(card, t("hold"));
  return sendBatch(form);
}

export function resume(form) {
  const request = { chain: chainOf(form), items: new FormData(form).getAll("item").filter(Boolean) };
  return write(form, $(".chain", form), async () => {
    const reply = await post(form, "resume", request);
    toast("news", t("resumed", `${form.dataset.id} D${request.chain}`));
    return reply;
  });
}

function confirmed() {
  const dialog = $("#confirm");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((done) => dialog.addEventListener("close", () => done(dialog.returnValue === "discard"), { once: true }));
}

export async function discard(holder) {
  if (cards.draftOf(holder)?.text.trim() && !(await confirmed())) return;
  drafts.drop(cards.keyOf(holder));
  setError(holder, "");
  attention.rest(holder);
  repaint();
  return dismiss(holder);
}

export async function dismiss(holder) {
  const form = holder.closest("form");
  letGo(cards.keyOf(holder));
  await refresh();
  if (form) moveOn(form, []);
}
