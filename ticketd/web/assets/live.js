// The connection to the daemon. It never gives up, and every new one begins by catching up.

import { $ } from "./given.js";
import { refresh, showCount } from "./view.js";

const SILENT_SECONDS = 40;
const LONGEST_PAUSE_SECONDS = 5;
// A browser allows six connections to one server, so a tab out of sight leaves the stream to another.
const tabs = new BroadcastChannel("ticketd");
let source = null;
let timer;
let pause = 0.25;

function rest(seconds) {
  source?.close();
  source = null;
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

export function connect() {
  rest(SILENT_SECONDS);
  source = new EventSource("events");
  source.onmessage = (event) => {
    clearTimeout(timer);
    timer = setTimeout(() => (lost(), refresh()), SILENT_SECONDS * 1000);
    if (event.data === "changed" || !$("#trouble").hidden) refresh();
    else tabs.postMessage({});
  };
  source.onerror = () => {
    lost();
    refresh(); // It tells a daemon that is away from a token that no longer holds.
  };
}

addEventListener("looked", ({ detail }) => {
  if (!detail.reached) return source ? lost() : showOffline(true);
  showOffline(false);
  if (source?.readyState !== EventSource.OPEN) return;
  pause = 0.25;
  tabs.postMessage({ count: detail.count });
});

tabs.onmessage = ({ data }) => {
  if (!document.hidden) return;
  rest(data.leaving ? Math.random() : SILENT_SECONDS);
  if (Number.isInteger(data.count)) showCount(data.count);
};

addEventListener("pagehide", () => source && tabs.postMessage({ leaving: true }));
addEventListener("online", connect);
addEventListener("offline", refresh);
document.addEventListener("visibilitychange", () => document.hidden || connect());
