// The timeline's axis, whose ticks are uneven, and the times on its bars.

import { $, $$ } from "./given.js";

export function paint() {
  for (const tick of $$(".axis [data-left]")) tick.style.left = `${tick.dataset.left}%`;
}

// The list under each row has the times, in the reader's zone.
$("#blocks").addEventListener("pointerover", ({ target }) => {
  if (!target.matches(".lane [data-bar]")) return;
  $("title", target).textContent = $$("li", target.closest(".lane"))[target.dataset.bar].textContent.replace(/\s+/g, " ").trim();
});
