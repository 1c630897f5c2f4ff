// Fetches the lines of the files that are open, from the top down, and moves among them by keys.
// Colouring costs ten times as much as the lines, so it follows them, and only near the screen.

import { $, $$, call, explain, t } from "./given.js";

const AT_ONCE = 2;
const blocks = $("#blocks");
let fetching = 0;

async function fetchLines(file, coloured) {
  const { start, end, index } = file.dataset;
  return (await call("lines", { start, end, index: Number(index), coloured })).html;
}

// Only the code is replaced, as a comment may have been begun. If this fails, the lines stay plain.
async function colour(file) {
  const template = document.createElement("template");
  template.innerHTML = await fetchLines(file, true).catch(() => "");
  const plain = $$(".lines code", file);
  $$("code", template.content).forEach((code, index) => code.firstElementChild && plain[index].replaceWith(code));
}

const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting || !target.isConnected) nearScreen.unobserve(target);
      if (isIntersecting) colour(target);
    }
  },
  { rootMargin: "100% 0px" },
);

async function fill(file) {
  const lines = $(".lines", file);
  const say = (text) => lines.replaceChildren(Object.assign(document.createElement("p"), { className: "tip", textContent: text }));
  file.dataset.uiLines = "asked";
  if (file.dataset.folded === "huge") return say(t("too-huge"));
  try {
    lines.innerHTML = await fetchLines(file, false);
    nearScreen.observe(file);
    file.dataset.uiLines = "shown";
    dispatchEvent(new Event("lines"));
  } catch (error) {
    say(error.code === "too-large" ? t("too-huge") : explain(error));
    file.dataset.uiLines = "failed";
  }
}

async function fillNext() {
  const file = $(".changed[open]:not([data-ui-lines])");
  if (!file || fetching >= AT_ONCE) return;
  fetching += 1;
  const filled = fill(file);
  fillNext();
  await filled;
  fetching -= 1;
  fillNext();
}

// A file opens once, so a redraw leaves it as the reader has folded it.
export function paint() {
  for (const file of $$(".changed:not([data-ui-seen])")) {
    file.dataset.uiSeen = "";
    file.open = !file.dataset.folded;
  }
  for (const file of $$('[data-ui-lines="failed"]')) delete file.dataset.uiLines;
  fillNext();
}

function move(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(".lines")) return;
  const all = $$("[data-line]", event.target);
  const current = $("[aria-current]", event.target);
  const next = current ? all[all.indexOf(current) + step] : all[0];
  if (!next) return;
  event.preventDefault();
  current?.removeAttribute("aria-current");
  next.setAttribute("aria-current", "true");
  next.scrollIntoView({ block: "nearest" });
}

blocks.addEventListener("toggle", fillNext, true);
blocks.addEventListener("keydown", move);
