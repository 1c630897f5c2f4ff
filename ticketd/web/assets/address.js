// The view's state is in the address, so Back, a reload and a copied link all keep it:
//   #VIEW?search=WORDS&pages=2    #order/PATH/NUMBER    #order/ID    #ID, a question's link
// How far the view is scrolled is in the history entry.

import { views } from "./given.js";

const SCROLL_SAVE_MS = 150;
let timer;

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function read() {
  const [, first, order = "", number, query] = location.hash.match(/^#?([^/?]*)(?:\/([^?]*?)(?:\/(\d+))?)?(?:\?(.*))?$/);
  const values = new URLSearchParams(query);
  const known = Object.hasOwn(views, first);
  return {
    view: known ? first : "inbox",
    linked: known ? "" : first.toUpperCase(),
    order: decoded(order),
    number,
    search: values.get("search") ?? "",
    pages: Math.max(1, parseInt(values.get("pages")) || 1),
    top: history.state?.top,
  };
}

export function write({ search, pages }) {
  const values = new URLSearchParams();
  if (search) values.set("search", search);
  if (pages > 1) values.set("pages", pages);
  const [start] = location.hash.split("?");
  history.replaceState(history.state, "", values.size ? `${start}?${values}` : start);
}

// `arrived` says whether the screen shows the view that the address names.
export function keepScroll(arrived) {
  const save = () => {
    clearTimeout(timer);
    if (arrived()) history.replaceState({ top: scrollY }, "");
  };
  history.scrollRestoration = "manual";
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(save, SCROLL_SAVE_MS);
  });
  addEventListener("popstate", () => clearTimeout(timer));
  addEventListener("beforeunload", save);
  addEventListener("click", ({ target }) => target.closest("a") && save(), true);
}
