// The digest's lists to tick. What is sent is read from the rows on the screen.

import * as drafts from "./drafts.js";
import { toast } from "./feedback.js";
import { $, $$, repository, setText, t } from "./given.js";
import { write } from "./writes.js";

const STORE = `ticketd:${repository.id}:ticks`;
const blocks = $("#blocks");
// What the user has ticked or unticked. It outlives a look at a diff, and a reload.
const chosen = new Map(JSON.parse(sessionStorage.getItem(STORE)));

const REQUESTS = {
  land: (shown, form) => ({ results: Object.fromEntries(shown), squash: form.elements.squash.checked }),
  confirm: (questions) => ({ questions }),
  approve: (orders) => ({ orders }),
};

const items = (form) => $$(".item", form);
const ticked = (form) => items(form).filter((item) => $("input", item).checked);
const nameOf = (item) => `${item.closest("form").dataset.write} ${item.dataset.part}`;
const hasBegun = (item) => Boolean(drafts.get(item.dataset.begun));

function needs(item) {
  const names = item.dataset.needs?.split(" ") ?? [];
  return items(item.closest("form")).filter((each) => names.includes(each.dataset.part));
}

// A tick is for what the row showed then. A row that was unticked stays so, whatever it shows.
function isWanted(item) {
  const choice = chosen.get(nameOf(item));
  if (choice === false) return false;
  return choice === item.dataset.shown || ("suggested" in item.dataset && !hasBegun(item));
}

function paintList(form) {
  for (const item of items(form)) {
    const [input, barred] = [$("input", item), "barred" in item.dataset];
    input.disabled = barred || "running" in form.dataset;
    input.checked = !barred && isWanted(item);
    item.toggleAttribute("data-ui-begun", hasBegun(item));
  }
  // A result goes only with all that it is built on.
  const lacking = () => ticked(form).filter((item) => needs(item).some((each) => !$("input", each).checked));
  for (let left = lacking(); left.length; left = lacking()) for (const item of left) $("input", item).checked = false;
  const button = $('[data-part="submit"]', form);
  if (!button) return;
  setText(button, t(`${form.dataset.write}-some`, ticked(form).length, form.dataset.base));
  button.disabled = !ticked(form).length;
}

export const paint = () => $$(".checklist").forEach(paintList);

function choose(first, on) {
  const all = new Set([first]);
  for (const item of all) {
    chosen.set(nameOf(item), on && item.dataset.shown);
    if (on) needs(item).forEach((each) => all.add(each));
  }
  paint();
  sessionStorage.setItem(STORE, JSON.stringify([...chosen]));
}

export async function send(form) {
  const name = form.dataset.write;
  const shown = ticked(form).map((item) => JSON.parse(item.dataset.shown));
  const reply = await write(name, REQUESTS[name](shown, form), []);
  if (name !== "land") toast("news", t(`${name}-done`, shown.length));
  return reply;
}

export const stop = () => write("stop-landing", {}, []);

blocks.addEventListener("change", ({ target }) => target.matches(".item input") && choose(target.closest(".item"), target.checked));
