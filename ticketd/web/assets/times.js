// Times in the reader's zone, and the time left by the daemon's clock.

import { $$, setText, t } from "./given.js";

const language = document.documentElement.lang;
const moment = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });
const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
// For the ticks of the timeline, by their data-unit.
const TICKS = {
  second: new Intl.DateTimeFormat(language, { ...clock, second: "2-digit" }),
  minute: new Intl.DateTimeFormat(language, clock),
  day: new Intl.DateTimeFormat(language, { month: "numeric", day: "numeric", ...clock }),
};
const UNITS = [["day", 86400, 2], ["hour", 3600, 2], ["minute", 60, 1], ["second", 1, 0]].map(([unit, size, least]) => ({
  size,
  least,
  form: new Intl.NumberFormat(language, { style: "unit", unit, unitDisplay: "short" }),
}));
const SOON_SECONDS = 300;
let skew = 0;

export function setClock(seconds) {
  skew = seconds * 1000 - Date.now();
}

export function paintTimes(within) {
  for (const element of $$("time", within)) {
    const time = new Date(element.dateTime);
    if (Number.isNaN(+time)) continue;
    if (!element.classList.contains("due")) {
      setText(element, (TICKS[element.dataset.unit] ?? moment).format(time));
      continue;
    }
    const left = (time - Date.now() - skew) / 1000;
    const unit = UNITS.find(({ size, least }) => left >= size * least);
    setText(element, unit ? t("left", unit.form.format(Math.round(left / unit.size))) : t("overdue"));
    element.toggleAttribute("data-ui-soon", left < SOON_SECONDS);
  }
}

setInterval(() => document.hidden || $$(".meta:has(time)").forEach(paintTimes), 1000);
