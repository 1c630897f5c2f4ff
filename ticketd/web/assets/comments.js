// Comments on a diff's lines. Those of one order are one draft, whose text is what the worker gets.

import * as drafts from "./drafts.js";
import { toast } from "./feedback.js";
import { $, $$, setText, t } from "./given.js";
import { refresh } from "./view.js";
import { write } from "./writes.js";

const QUOTED_CHARS = 200;
const blocks = $("#blocks");
const boxes = new WeakMap(); // An editor gives its comment, without the words.

const keyOf = (element) => `${element.closest("[data-key]").dataset.key}/comments`;
const stored = (key) => drafts.get(key)?.comments ?? [];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const same = (one, other) => ["path", "line", "removed", "side", "code"].every((name) => one[name] === other[name]);

function place({ path, line, removed, side }) {
  const remarks = [removed && "removed line", side === "fit" && "in the fit"].filter(Boolean);
  return `${path}:${line}${remarks.length ? ` (${remarks.join(", ")})` : ""}`;
}

function save(key, comment, words) {
  const before = stored(key);
  const comments = before.filter((each) => !same(each, comment));
  if (words.trim()) comments.push({ ...comment, words });
  comments.sort((one, other) => one.path.localeCompare(other.path) || one.line - other.line);
  const text = comments.map((each) => `${place(each)}\n> ${each.code}\n\n${each.words.trim()}`).join("\n\n");
  if (comments.length) drafts.set(key, { letters: [], labels: [], text, comments });
  else drafts.drop(key);
  if (!before.length || !comments.length) refresh();
  paint();
}

function commentOn(row) {
  const { path, side } = row.closest(".changed").dataset;
  const code = [...row.textContent.trim()];
  const quoted = code.slice(0, QUOTED_CHARS).join("") + (code.length > QUOTED_CHARS ? "…" : "");
  return { path, side, line: Number(row.dataset.line), removed: row.matches(".minus"), code: quoted };
}

function editor(comment) {
  const box = make("div", { className: "comment" });
  const field = make("textarea", { rows: 1, ariaLabel: t("comment-on", place(comment)), placeholder: t("comment") });
  box.append(field, make("button", { type: "button", className: "quiet", textContent: t("unrule") }));
  boxes.set(box, comment);
  return box;
}

function editorAt(row) {
  if (!row.nextElementSibling?.matches(".comment")) row.after(editor(commentOn(row)));
  return row.nextElementSibling;
}

// A comment whose line has changed since is only in the list.
function rowOf(comment) {
  const file = $$(".changed").find(({ dataset }) => dataset.path === comment.path && dataset.side === comment.side);
  return file && $$(`[data-line="${comment.line}"]`, file).find((row) => same(commentOn(row), comment));
}

function paintList(form, comments) {
  const list = $("ol", form);
  const listed = (comment) => $$(".comment", list).find((box) => same(boxes.get(box), comment));
  for (const comment of comments.filter((each) => !listed(each))) {
    const item = make("li");
    item.append(make("p", { className: "id", textContent: place(comment) }), make("code", { textContent: comment.code }), editor(comment));
    list.append(item);
  }
  const button = $('[data-part="submit"]', form);
  if (button) setText(button, t(`${form.dataset.move}-comments`, comments.length));
}

export function paint() {
  const owner = $("[data-key]", blocks);
  if (!owner) return;
  const comments = stored(keyOf(owner));
  comments.map(rowOf).filter(Boolean).forEach(editorAt);
  if ($(".comments")) paintList($(".comments"), comments);
  for (const box of $$(".comment")) {
    const words = comments.find((each) => same(each, boxes.get(box)))?.words;
    if (box.contains(document.activeElement)) continue;
    if (words) $("textarea", box).value = words;
    else (box.closest("li") ?? box).remove();
  }
}

export async function send(form) {
  const { move, order, id, link } = form.dataset;
  const [holder, key] = [$("[data-draft]", form), keyOf(form)];
  const field = $("textarea", holder);
  const text = [field.value.trim(), drafts.get(key)?.text].filter(Boolean).join("\n\n");
  if ([...text].length > Number(field.dataset.limit)) throw { message: t("too-long", field.dataset.limit) };
  const reply = await write(move, { order, text }, [key, holder.dataset.draft]);
  toast("news", t(`${move}-done`, id), link);
  scrollTo(0, 0); // To the order's new status.
  return reply;
}

const begin = (row) => $("textarea", editorAt(row)).focus();

// With a mouse, a click on the code selects it, and one on the number comments.
blocks.addEventListener("click", ({ target, pointerType }) => {
  const row = target.closest(".lines [data-line]");
  if (row && (target === row || pointerType === "touch")) return begin(row);
  if (!target.matches(".comment button")) return;
  const [key, comment] = [keyOf(target), boxes.get(target.parentNode)];
  document.activeElement.blur();
  save(key, comment, "");
});

blocks.addEventListener("input", ({ target }) => {
  if (target.matches(".comment textarea")) save(keyOf(target), boxes.get(target.parentNode), target.value);
});

blocks.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape" && !event.isComposing) target.closest(".lines")?.focus({ preventScroll: true });
  const row = key === "Enter" && target.matches(".lines") && $("[aria-current]", target);
  if (!row) return;
  event.preventDefault();
  begin(row);
});
