// Which view is shown, and keeping it the same as the server's.

import * as address from "./address.js";
import * as attention from "./attention.js";
import { isCard, keyOf, openCards, paint } from "./cards.js";
import * as drafts from "./drafts.js";
import { setError, toast } from "./feedback.js";
import { $, $$, call, explain, setText, t, views } from "./given.js";
import { arrange, morph, parse } from "./morph.js";
import * as spare from "./spare.js";
import * as steady from "./steady.js";
import { paintTimes, setClock } from "./times.js";
import { recognise } from "./writes.js";

const LINGER_SECONDS = 30;
const blocks = $("#blocks");
const drawn = new Map(); // A block's key gives its element and hash.
const lingering = new Map(); // Questions that the inbox has shown, and since when they have been settled.
let place;
let queue = Promise.resolve();
let queued = false;
let count = null;
let name = ""; // The repository's.
let changes = 0; // A reply that was asked for before the latest of these is out of date.

export const currentView = () => place.view;

export function go(change = {}) {
  place = { ...address.read(), ...change, arriving: true };
  lingering.clear();
  attention.release();
  $("#search").value = place.search;
  return refresh();
}

function adjust(change) {
  Object.assign(place, change);
  address.write(place);
  return refresh();
}

export function search(words) {
  changes += 1;
  blocks.setAttribute("aria-busy", "true");
  return adjust({ search: words, pages: 1 });
}

export const showMore = () => adjust({ pages: place.pages + 1 });

export function letGo(key) {
  lingering.delete(key);
  changes += 1;
  refresh();
}

// One request at a time. The promise is for one that begins after this call.
export function refresh() {
  if (!queued) {
    queued = true;
    queue = queue.then(look, look);
  }
  return queue;
}

async function look() {
  queued = false;
  const [asked, known] = [place, changes];
  const request = { view: asked.view, order: asked.order, pages: asked.pages, search: asked.search };
  request.shown = [...lingering.keys()];
  request.drafts = drafts.keys();
  const holders = asked.arriving || asked.search ? [] : $$('[data-ui-draft]:not([data-ui-busy="sending"] *)', blocks);
  // A draft that has just been sent is still on the screen, but needs no place.
  request.visible = holders.map(keyOf).filter(drafts.get);
  request.have = [...drawn.values()].map((each) => each.hash);
  let problem = null;
  try {
    const reply = await call("view", request, 30);
    setClock(reply.now);
    showSignedOut(false);
    name = reply.name;
    setText($(".brand span"), name);
    const found = await recognise();
    if (found.length) afterLostReply(found);
    if (asked === place && known === changes) draw(reply.blocks);
    showCount(reply.count);
  } catch (error) {
    if (!error.code || error instanceof Error) throw error;
    problem = error;
  }
  if (problem?.code === "no-token") showSignedOut(true);
  $("#trouble").hidden = !problem || ["no-token", "unreachable"].includes(problem.code);
  setText($("#trouble"), $("#trouble").hidden ? "" : explain(problem));
  dispatchEvent(new CustomEvent("looked", { detail: { count, reached: problem?.code !== "unreachable" } }));
}

function afterLostReply(replies) {
  $$(".error:not(:empty)", blocks).forEach((each) => setError(each.parentNode, ""));
  $$(".toast.warn").forEach((each) => each.remove());
  toast("news", t("had-arrived"));
  replies.flatMap((each) => each.warnings).forEach((warning) => toast("warn", warning));
  repaint();
  lingering.clear();
  changes += 1;
  refresh();
}

// Nothing of the repository stays in the document. The drafts stay in storage.
function showSignedOut(out) {
  $("#signed-out").hidden = !out;
  $(".top").hidden = $("#content").hidden = out;
  if (!out) return;
  drawn.clear();
  for (const each of $$("#blocks, #toasts, #spoken, #count, .brand span")) each.replaceChildren();
  document.title = "ticketd";
  place.arriving = true;
}

export function showCount(open) {
  if (!$("#signed-out").hidden) return;
  if (count !== null && open > count) setText($("#spoken"), t("arrived", open));
  count = open;
  document.title = `${open ? `(${open}) ` : ""}${name} · ticketd`;
  setText($("#count"), String(open));
  $("#count").hidden = !open;
}

function draw(listed) {
  // What is being worked on keeps its place on the screen, whatever appears above it.
  const anchor = blocks.contains(document.activeElement) ? document.activeElement : null;
  const top = anchor?.getBoundingClientRect().top;
  const before = steady.measure();
  const holder = anchor?.matches("textarea") && anchor.closest("[data-draft]");
  replaceBlocks(listed);
  if (holder && !anchor.offsetParent && !place.arriving) followText(holder);
  if (place.view === "inbox") noteLingering();
  if ($(":scope > [data-again]", blocks)) refresh();
  attention.afterRedraw();
  if (place.arriving) return arrive();
  if (anchor?.offsetParent && top > 0 && top < innerHeight) scrollBy(0, anchor.getBoundingClientRect().top - top);
  steady.compareWith(before);
}

// The focused field has gone. A sentence goes on where its beginning has moved to, and its keys never become shortcuts.
export function followText(holder) {
  const field = $(`[data-draft="${CSS.escape(keyOf(holder))}"] textarea`, blocks);
  if (field?.offsetParent) {
    attention.rest(field);
    attention.bringIntoView(field);
  } else if (holder.isConnected && isCard(holder)) attention.rest(holder);
  else if (!attention.touchOnly.matches) spare.open();
}

function replaceBlocks(listed) {
  const previous = new Map(drawn);
  drawn.clear();
  for (const { key, hash, html } of listed) {
    let element = previous.get(key)?.element;
    // Until its own write has been confirmed, a form would take that answer for somebody else's.
    if (element?.dataset.uiBusy === "sending") {
      drawn.set(key, previous.get(key));
      continue;
    }
    if (html !== null) {
      const fresh = parse(html);
      element = element ? morph(element, fresh) : fresh;
      paint(element);
      paintTimes(element);
    }
    drawn.set(key, { element, hash });
  }
  arrange(blocks, [...drawn.values()].map((each) => each.element));
  blocks.setAttribute("aria-busy", "false");
}

function noteLingering() {
  for (const card of $$(".card", blocks)) {
    const key = keyOf(card);
    const waits = card.dataset.state !== "answered" && card.dataset.mode !== "closed";
    // What comes and goes while the tab is out of sight does not pile up.
    if (waits && !document.hidden) lingering.set(key, null);
    else if (!waits && lingering.get(key) === null) lingering.set(key, Date.now());
  }
}

function arrive() {
  const { view, number, linked, top } = place;
  place.arriving = false;
  document.body.dataset.view = view;
  setText($("#title"), t(view));
  $("#search").hidden = !views[view].searchable;
  for (const link of $$(".bar nav a")) link.setAttribute("aria-current", link.hash === `#${views[view].tab}` ? "page" : "false");
  scrollTo(0, top ?? 0);
  const own = $$("form", blocks).find((form) => form.dataset.id === linked);
  if (linked && !own) return location.replace(`#order/${linked}`);
  const named = own ? ($(".card", own) ?? own) : $$(".card", blocks).find((card) => card.dataset.number === number);
  if (named && !top) attention.bringIntoView(named, true);
  const first = named && !top ? named : view === "inbox" && openCards(blocks).find(attention.isInView);
  if (first) attention.lead(first, "anything");
}

address.keepScroll(() => !place.arriving);

export const repaint = () => [...blocks.children].forEach(paint);

// An answer from elsewhere stays long enough to be seen, and for as long as it is being looked at.
setInterval(() => {
  for (const [key, since] of lingering) {
    if (!since) continue;
    const watched = $(`.card[data-draft="${CSS.escape(key)}"]:is(:hover, :focus-within:not(:focus), [data-ui-details])`);
    if (watched || document.hidden) lingering.set(key, Date.now());
    else if (Date.now() - since > LINGER_SECONDS * 1000) letGo(key);
  }
}, 2000);
