// A click must not land on something that slid under the pointer a moment ago.
// So whatever a redraw adds, moves or changes takes no click until it has stood still.

import { $$ } from "./given.js";

const STILL_MS = 500;
const SLACK_PX = 4;
const WATCHED = "#blocks :is(.card, button, input)";
const timers = new Map();

// What a key or a click on this question would mean.
export const stateOf = (card) => card && `${card.dataset.mode} ${card.dataset.stamp} ${card.dataset.revision}`;

export const isUnsteady = (element) => timers.has(element);

export function measure() {
  const facts = (element) => {
    const { top, left, height } = element.getBoundingClientRect();
    return { top, left, shown: height > 0, state: stateOf(element.closest(".card")) };
  };
  return new Map($$(WATCHED).map((element) => [element, facts(element)]));
}

function unsettle(element) {
  clearTimeout(timers.get(element));
  if (!element.matches(".card")) element.setAttribute("aria-disabled", "true");
  const settle = () => {
    timers.delete(element);
    element.removeAttribute("aria-disabled");
  };
  timers.set(element, setTimeout(settle, STILL_MS));
}

export function compareWith(before) {
  for (const [element, now] of measure()) {
    const then = before.get(element);
    const same = then?.shown && then.state === now.state;
    const still = same && Math.hypot(then.top - now.top, then.left - now.left) <= SLACK_PX;
    if (now.shown && !still) unsettle(element);
  }
}

// A form that is being sent takes no change either: what is on the screen is what was sent.
export function setBusy(form, stage) {
  form.dataset.uiBusy = stage;
  form.setAttribute("aria-disabled", "true");
}

export function setIdle(form) {
  form.removeAttribute("data-ui-busy");
  form.removeAttribute("aria-disabled");
}

function block(event) {
  const control = event.target.closest("button, input");
  const isKeyOnOption = event.isTrusted && event.detail === 0 && control?.matches(".card input");
  if (!control || !((isUnsteady(control) && !isKeyOnOption) || control.closest("[data-ui-busy]"))) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", block, true);
