// What the user has chosen or typed and not sent. It outlives a reload, and other tabs share it.
// A draft's key is ORDER/NUMBER for a question, ORDER/NUMBER/note for a batch's note,
// or ORDER/renew, ORDER/tell or ORDER/reopen.

import { repository } from "./given.js";

const prefix = `ticketd:${repository.id}:`;
const drafts = new Map();

// Storage may be full or forbidden. Drafts then last as long as the tab.
function stored(action) {
  try {
    action(localStorage);
  } catch (error) {
    console.warn("A draft could not be kept:", error);
  }
}

function load(name) {
  if (!name?.startsWith(prefix)) return;
  stored((storage) => {
    const draft = JSON.parse(storage.getItem(name));
    if (draft) drafts.set(name.slice(prefix.length), draft);
    else drafts.delete(name.slice(prefix.length));
  });
}

export const get = (key) => drafts.get(key);

export function set(key, draft) {
  drafts.set(key, draft);
  stored((storage) => storage.setItem(prefix + key, JSON.stringify(draft)));
}

export function drop(key) {
  drafts.delete(key);
  stored((storage) => storage.removeItem(prefix + key));
}

export const keys = () => [...drafts.keys()];

export function share(changed) {
  addEventListener("storage", (event) => {
    load(event.key);
    changed();
  });
}

stored((storage) => Object.keys(storage).forEach(load));
