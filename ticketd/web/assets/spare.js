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
  $("#spare").classList.toggle("unseen", !text);
  field.tabIndex = text ? 0 : -1;
  $("#spare button").hidden = !text;
}

function keep(text) {
  borrowed = null;
  if (text) drafts.set(KEY, { text });
  else drafts.drop(KEY);
  paint();
}

export function open() {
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
field.addEventListener("blur", () => document.hasFocus() && (borrowed = null));
addEventListener("looked", paint);
