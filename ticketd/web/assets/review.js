// What the morning's views share: how they are painted, and how their forms are sent.

import * as checklists from "./checklists.js";
import * as comments from "./comments.js";
import * as diffs from "./diffs.js";
import { setError, toast } from "./feedback.js";
import { $, $$, explain } from "./given.js";
import * as steady from "./steady.js";
import * as timeline from "./timeline.js";
import { refresh } from "./view.js";

const blocks = $("#blocks");

function paint() {
  diffs.paint();
  comments.paint();
  checklists.paint();
  timeline.paint();
}

// `action` makes the write, and gives its reply.
async function submit(form, action) {
  if (form.hasAttribute("data-ui-busy")) return;
  steady.setBusy(form, "drawing");
  setError(form, "");
  try {
    const { warnings } = await action(form);
    warnings.forEach((warning) => toast("warn", warning));
  } catch (error) {
    if (error instanceof Error) throw error;
    if (form.isConnected) setError(form, explain(error));
    else toast("warn", explain(error));
  } finally {
    await refresh().finally(() => steady.setIdle(form));
  }
}

function onSubmit(event) {
  if (!event.target.matches("[data-review]")) return;
  event.preventDefault();
  event.stopPropagation();
  submit(event.target, event.target.matches(".comments") ? comments.send : checklists.send);
}

// Here Enter sends nothing, so only a form's own button lands or sends back.
function onKey(event) {
  if (!event.target.closest("[data-review]")) return;
  event.stopPropagation();
  if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
}

blocks.addEventListener("submit", onSubmit, true);
blocks.addEventListener("keydown", onKey);
blocks.addEventListener("click", ({ target }) => target.matches('[data-part="stop"]') && submit(target.form, checklists.stop));
// A warning can cover Land, and a tap on it must not reach that.
$("#toasts").addEventListener("click", ({ target }) => target.closest(".toast.warn")?.remove());
addEventListener("looked", paint);
addEventListener("lines", comments.paint);

// What moves with the clock has no news to announce it.
let ticks = 0;
setInterval(() => {
  ticks += 1;
  const due = $$("[data-running], [data-every]").some((each) => ticks % (each.dataset.every ?? 1) === 0);
  if (due && !document.hidden) refresh();
}, 1000);
