// The one way to write. A write has an ID, which goes into its commit, so it can be repeated.
// Until its reply has come it is kept among the drafts, and every look asks what has become of it.

import * as drafts from "./drafts.js";
import { call } from "./given.js";

const PREFIX = "sent:";
const FORGET_MS = 3_600_000;

const underWay = new Set(); // This tab is still waiting for their replies.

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
  let mayHaveArrived = Boolean(earlier);
  underWay.add(id);
  try {
    const reply = await send().catch((error) => {
      if (error.code !== "unreachable") throw error;
      mayHaveArrived = true;
      return send();
    });
    settle(id, reply);
    return reply;
  } catch (error) {
    if (!mayHaveArrived) {
      drafts.drop(id);
      throw error;
    }
    if (drafts.get(id)) drafts.set(id, { ...drafts.get(id), lost: true });
    throw { ...error, arrived: () => !drafts.get(id) };
  } finally {
    underWay.delete(id);
  }
}

// Has the daemon complete the writes that have arrived, and no others. Gives the replies that had been given up for lost.
export async function recognise() {
  const found = [];
  for (const id of unanswered().filter((each) => !underWay.has(each))) {
    const { what, at, lost } = drafts.get(id) ?? {};
    if (!what) continue; // Another tab has settled it meanwhile.
    const [name, request] = JSON.parse(what);
    const reply = await call(name, { ...request, once: id, if_arrived: true }).catch((error) => ({ error }));
    if (reply.error?.code === "unreachable") break;
    if (reply.error || reply.missing) {
      if (Date.now() - at > FORGET_MS) drafts.drop(id);
      continue;
    }
    if (lost && !Object.keys(reply.refused ?? {}).length) found.push(reply);
    settle(id, reply);
  }
  return found;
}
