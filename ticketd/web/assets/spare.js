// The field for what is typed while no question has the keys. It is kept in view, and never sent.

import * as attention from "./attention.js";
import * as drafts from "./drafts.js";
import { $ } from "./given.js";

const KEY = "spare";
export const field = $("#spare textarea");
let borrowed = null; // The field whose focus this one has, until something is typed.

export const isWaiting = () => borrowed !== null && document.activeElement === field;

export function paint() {
  const text = $("#content").hidden ? "" : (drafts.get(KEY)?.text ?? "");
  if (field.value !== text) field.value = text;
  // While it is empty it is out of sight, and is there at all only to hold the focus.
  $("#spare").classList.toggle("unseen", !text);
  $("#spare").hidden = !text && document.activeElement !== field;
  $("#spare button").hidden = !text;
}

function keep(text) {
  borrowed = null;
  if (text) drafts.set(KEY, { text });
  else drafts.drop(KEY);
  paint();
}

export function open() {
  $("#spare").hidden = false;
  attention.rest(field);
  field.setSelectionRange(field.value.length, field.value.length);
}

// A field that is being sent takes no more text, and an input method cannot be turned away from it.
export function borrowFocus(form) {
  const focused = document.activeElement;
  if (attention.touchOnly.matches || !focused.matches("textarea") || !form.contains(focused)) return;
  open();
  borrowed = focused;
}

// Where the person is. That is still the form, if they have typed nothing since it was sent.
export const whereabouts = () => (isWaiting() ? borrowed : document.activeElement);

export function discard() {
  keep("");
  field.blur();
}

field.addEventListener("input", () => keep(field.value));
field.addEventListener("blur", () => {
  if (document.activeElement === field) return; // It is the window that has lost the focus.
  borrowed = null;
  paint();
});
addEventListener("looked", paint);
