// The one way to write. A write has an ID, and the daemon carries each ID out once, so it can be repeated.
// Until its reply has come it is kept among the drafts, and every look asks what has become of it.

import * as drafts from "./drafts.js";
import { call } from "./given.js";

const PREFIX = "sent:";
const FORGET_MS = 3_600_000;

const unanswered = () => drafts.keys().filter((key) => key.startsWith(PREFIX));

// Drops the drafts that were sent, but for those that were refused or have been changed since.
function settle(id, { refused = {}, noted }) {
  for (const [key, sent] of drafts.get(id)?.held ?? []) {
    const [, number, note] = key.split("/");
    const stands = note === "note" ? noted : !refused[number];
    if (stands && JSON.stringify(drafts.get(key)) === sent) drafts.drop(key);
  }
  drafts.drop(id);
}

// `keys` names the drafts that the request was made from. If no reply comes, the error's `arrived()` says
// whether a look has found one since.
export async function write(name, request, keys = []) {
  const what = JSON.stringify([name, request]);
  const earlier = unanswered().find((key) => drafts.get(key).what === what);
  const id = earlier ?? PREFIX + crypto.getRandomValues(new Uint32Array(4)).join("-");
  drafts.set(id, { what, at: Date.now(), held: keys.map((key) => [key, JSON.stringify(drafts.get(key))]) });
  const send = () => call(name, { ...request, once: id });
  try {
    const reply = await send().catch((error) => (error.code === "unreachable" ? send() : Promise.reject(error)));
    settle(id, reply);
    return reply;
  } catch (error) {
    if (error.code !== "unreachable") {
      drafts.drop(id);
      throw error;
    }
    if (drafts.get(id)) drafts.set(id, { ...drafts.get(id), lost: true });
    throw { ...error, arrived: () => !drafts.get(id) };
  }
}

// Takes the replies that a look has brought. True if one of them had been given up for lost.
export function recognise(replies) {
  let found = false;
  for (const id of unanswered()) {
    const { at, lost } = drafts.get(id);
    if (replies[id]) {
      found ||= Boolean(lost) && !Object.keys(replies[id].refused ?? {}).length;
      settle(id, replies[id]);
    } else if (Date.now() - at > FORGET_MS) drafts.drop(id);
  }
  return found;
}
