// Wires the page's events to what they do.

import * as actions from "./actions.js";
import * as attention from "./attention.js";
import * as cards from "./cards.js";
import * as drafts from "./drafts.js";
import { $, $$ } from "./given.js";
import * as keys from "./keys.js";
import { connect } from "./live.js";
import * as spare from "./spare.js";
import { followText, go, refresh, repaint, search, showMore } from "./view.js";

const YEAR_SECONDS = 365 * 86400;

const buttons = {
  settings: () => $("#settings").showModal(),
  retry: connect,
  more: showMore,
  jump: (_, __, button) => $(`[data-section="${button.dataset.part}"]`).scrollIntoView(),
  hold: (_, form) => actions.hold(form),
  resume: (_, form) => actions.resume(form),
  dismiss: actions.dismiss,
  discard: actions.discard,
  "discard-note": (_, form) => actions.discard($(".overall", form)),
  "discard-spare": spare.discard,
  revise: actions.revise,
  "send-revision": actions.sendRevision,
  clear(card) {
    cards.setChoice(card, []);
    attention.moveTo(card);
  },
  always(card) {
    cards.toggleAlways(card);
    attention.moveTo(card);
  },
  unrule: (_, form, button) => actions.removeRuling(form, Number(button.dataset.number)),
  details(card, form) {
    card.toggleAttribute("data-ui-details");
    cards.paint(form);
  },
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-do]");
  if (button) buttons[button.dataset.do](button.closest("[data-draft]"), button.closest("form"), button);
  // A link to where the page already is changes no fragment.
  else if (target.closest("a")?.href === location.href) go({ top: undefined });
});

$("#blocks").addEventListener("input", ({ target }) => {
  const holder = target.closest("[data-draft]");
  if (!holder) return;
  if (target.matches("textarea")) {
    cards.setDraftText(holder, target.value);
    // A closed question shows its field only while it has a draft.
    if (!target.offsetParent) followText(holder);
    return;
  }
  cards.setChoice(holder, $$("input:checked", holder).map((input) => input.value));
  attention.attend(holder);
});

// After a click on a question, the next key is text. With the pointer only: the arrow keys click radio buttons too.
$("#blocks").addEventListener("click", ({ target, detail }) => {
  const card = target.closest(".card");
  if (!card || detail === 0) return;
  const isSelecting = !target.matches("input") && !getSelection().isCollapsed;
  if (target.matches('.option [value=""]:checked')) $("textarea", card).focus();
  else if (!isSelecting && !target.closest("a, button, summary, textarea, pre, table")) attention.awaitText(card);
});

// Opening "Send back" or "Renew" is asking to write. With the pointer only: a second Enter would send.
$("#blocks").addEventListener("click", (event) => {
  const details = event.target.closest("details.compose:not([open])");
  if (!details || event.detail === 0) return;
  event.preventDefault();
  details.open = true;
  $("textarea", details).focus();
});

$("#blocks").addEventListener("submit", (event) => {
  event.preventDefault();
  actions.send(event.target);
});

$("#search").addEventListener("input", ({ target }) => search(target.value));

// Cookies, so that the server draws the page in them, and so that every repository's page has them.
for (const name of ["language", "theme"]) {
  $(`#${name}`).addEventListener("change", ({ target }) => {
    document.cookie = `ticketd-${name}=${target.value}; max-age=${YEAR_SECONDS}; path=/; samesite=lax`;
    if (name === "theme") document.documentElement.dataset.theme = target.value;
    else location.reload();
  });
}

drafts.share(() => {
  repaint();
  spare.paint();
  if (!document.hidden) refresh();
});
addEventListener("hashchange", () => go());
keys.listen();
go();
connect();
