// Tells choices from words, for characters that are typed on a question with options.
//
// Characters typed with no long pause between them are a run, and a run is always read whole. While it
// names options it chooses them. Once it does not, the choice is put back and all of it becomes text.

import { appendText, lettersOf, setChoice } from "./cards.js";
import { $, $$ } from "./given.js";

const PAUSE_MS = 1500;
let run = null; // {card, typed, before, at}

// An option's letters and, in a rating, its number.
function namesOf(input) {
  const label = $(".label", input.parentNode).textContent;
  return /^\d+$/.test(label) ? [input.dataset.letter, label] : [input.dataset.letter];
}

const named = (card, name) => $$("input", card).find((input) => namesOf(input).includes(name.toUpperCase()));

const beginsNumber = (card, typed) =>
  /^\d+$/.test(typed) && $$("input", card).some((input) => namesOf(input).some((name) => name.startsWith(typed)));

// The options that a run names: one, as in AB or 100, or one for each character. Null for words.
function optionsOf({ card, typed }) {
  if (named(card, typed)) return [named(card, typed)];
  if (beginsNumber(card, typed)) return [];
  const each = [...typed].map((character) => named(card, character));
  return each.every(Boolean) ? each : null;
}

function lettersAfter(before, options) {
  let letters = before;
  for (const { type, value } of options) {
    if (type === "radio") letters = [value];
    else if (letters.includes(value)) letters = letters.filter((each) => each !== value);
    else letters = [...letters, value];
  }
  return letters;
}

export const endRun = () => (run = null);

export function continues(card, character, now) {
  if (run?.card !== card) return false;
  return now - run.at < PAUSE_MS || beginsNumber(card, run.typed + character);
}

export function undoRun(card) {
  if (run?.card === card) setChoice(card, run.before);
  endRun();
}

function becomeText() {
  const { card, typed } = run;
  undoRun(card);
  appendText(card, typed);
}

export function type(card, character, now) {
  if (!continues(card, character, now)) run = { card, typed: "", before: lettersOf(card) };
  run.typed += character;
  run.at = now;
  const options = optionsOf(run);
  if (!options) return becomeText();
  setChoice(card, lettersAfter(run.before, options));
  card.focus({ preventScroll: true });
  options.at(-1)?.parentNode.scrollIntoView({ block: "nearest" });
}

// Ends the run. Returns what was typed if it may have been a word, such as "bad" among A to D.
// Several choices in the order of the list are taken as meant.
export function settleRun(card) {
  if (run?.card !== card) return "";
  const [{ typed }, options] = [run, optionsOf(run)];
  if (!options?.length) {
    becomeText();
    return typed;
  }
  endRun();
  const places = options.map((input) => $$("input", card).indexOf(input));
  const inOrder = places.every((place, index) => index === 0 || place > places[index - 1]);
  return options.length === 1 || (options[0].type === "checkbox" && inOrder) ? "" : typed;
}

addEventListener("pointerdown", endRun);
