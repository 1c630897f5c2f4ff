// What a choice and a text come to. It is pure: the Send button and the request both come from it.

export const OTHER = ""; // The value of the option "Other".
const QUOTED_CHARS = 60;

// An option is {value, letter, label}. A rating's label is a name too.
const isNamed = ({ letter, label }, name) => name === letter || (name === label && /^\d+$/.test(label));

export function meaning({ options, multi }, letters, text) {
  const whole = text.normalize("NFKC").trim().toUpperCase();
  const names = (multi ? whole.split(/[\s,、]+/) : [whole]).filter(Boolean);
  const isChoice = names.length && names.every((name) => options.some((each) => isNamed(each, name)));
  if (letters.length || !isChoice) return { chosen: options.filter((each) => letters.includes(each.value)), text };
  return { chosen: options.filter((each) => names.some((name) => isNamed(each, name))), text: "" };
}

function shortened(text) {
  const characters = [...text.trim().replace(/\s+/g, " ")];
  return characters.slice(0, QUOTED_CHARS).join("") + (characters.length > QUOTED_CHARS ? "…" : "");
}

export function inWords({ chosen, text }) {
  const labels = chosen.filter((each) => each.value !== OTHER).map((each) => `[${each.letter}] ${shortened(each.label)}`);
  return [labels.join(", "), text.trim() && `“${shortened(text)}”`].filter(Boolean).join(" — ");
}
