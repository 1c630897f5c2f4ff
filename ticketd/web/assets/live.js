// The connection to the daemon. It never gives up, and every new one begins by catching up.

import { $, ask } from "./given.js";
import { refresh, showCount } from "./view.js";

const SILENT_SECONDS = 40;
const LONGEST_PAUSE_SECONDS = 5;
// A browser allows six connections to one server, so a tab out of sight leaves the stream to another.
const tabs = new BroadcastChannel("ticketd");
let source = null; // Ends the stream.
let streaming = false;
let timer;
let pause = 0.25;

function rest(seconds) {
  source?.abort();
  source = null;
  streaming = false;
  clearTimeout(timer);
  timer = setTimeout(connect, seconds * 1000);
}

function showOffline(offline) {
  $("#offline").hidden = !offline || !$("#signed-out").hidden;
}

function lost() {
  showOffline(true);
  rest((pause = Math.min(LONGEST_PAUSE_SECONDS, pause * 2)));
}

function heard(text) {
  streaming = true;
  clearTimeout(timer);
  timer = setTimeout(() => (lost(), refresh()), SILENT_SECONDS * 1000);
  if (text !== "data: ping\n\n" || !$("#trouble").hidden) refresh();
  else tabs.postMessage({});
}

// An EventSource cannot send the pass.
async function listen(signal) {
  const response = await ask("events", { signal });
  if (!response.ok) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let part = await reader.read(); !part.done; part = await reader.read()) heard(part.value);
}

export async function connect() {
  rest(SILENT_SECONDS);
  source = new AbortController();
  const { signal } = source;
  await listen(signal).catch(() => {});
  if (signal.aborted) return;
  lost();
  refresh(); // It tells a daemon that is away from a pass that no longer holds.
}

addEventListener("looked", ({ detail }) => {
  if (!detail.reached) return source ? lost() : showOffline(true);
  showOffline(false);
  if (!streaming) return;
  pause = 0.25;
  tabs.postMessage({ count: detail.count });
});

// A new tab may find a stored pass that has ended. A tab that is open renews it, and so lets the new one in.
tabs.postMessage({ arriving: true });

tabs.onmessage = ({ data }) => {
  if (data.arriving) return streaming || refresh();
  if (!document.hidden) return;
  rest(data.leaving ? Math.random() : SILENT_SECONDS);
  if (Number.isInteger(data.count)) showCount(data.count);
};

addEventListener("pagehide", () => source && tabs.postMessage({ leaving: true }));
addEventListener("online", connect);
addEventListener("offline", refresh);
document.addEventListener("visibilitychange", () => document.hidden || connect());
