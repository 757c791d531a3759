import { add } from "./actions.js";
import { get } from "./api.js";
import { button, fill, h, toast } from "./dom.js";
import { evalsView } from "./evals.js";
import { onKey, showKeys } from "./keys.js";
import { queueView } from "./queue.js";
import { reportView } from "./report.js";
import { timelineView } from "./timeline.js";

const VIEWS = { report: reportView, queue: queueView, timeline: timelineView, evals: evalsView };
const SHORTEST_REST = 1000;
const REST_PER_WORK = 10; // the model needs the machine more than the page does

let view;
let pulse;

function route() {
  const [asked, argument] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, asked) ? asked : "report";
  const links = Object.keys(VIEWS).map((one, index) => {
    const key = String(index + 1);
    return h(
      "a",
      { href: `#${one}`, ariaKeyShortcuts: key, ariaCurrent: one === name ? "page" : null },
      one,
      h("kbd", key),
    );
  });
  fill(document.querySelector("nav"), links);
  view = VIEWS[name](argument);
  fill(document.querySelector("main"), view.element);
  view.refresh();
}

function showPulse(label, text) {
  fill(document.getElementById("pulse"), h(`span.${label}`, h("i.dot"), text));
}

async function takePulse() {
  const before = pulse;
  pulse = await get("pulse");
  const work = pulse.running.map((task) => `${task.name}: ${task.activity}`).join("  ·  ");
  if (!pulse.workers) showPulse("queued", ["No worker. Start one with ", h("code", "runner work")]);
  else showPulse(work ? "running" : "verified", work || "The worker is idle");
  if (before && String(before.version) !== String(pulse.version)) await view.refresh();
}

async function watch() {
  const began = performance.now();
  if (!document.hidden || !pulse) await takePulse().catch((error) => showPulse("failed", error.message));
  setTimeout(watch, Math.max(SHORTEST_REST, REST_PER_WORK * (performance.now() - began)));
}

function switchTheme() {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = localStorage.theme = dark ? "light" : "dark";
}

document.documentElement.style.colorScheme = localStorage.theme ?? "";
fill(
  document.getElementById("tools"),
  button("Theme", "t", switchTheme, "ghost"),
  button("Keys", "?", showKeys, "ghost"),
  button("New task", "+", () => add(pulse?.folder ?? "")),
);
addEventListener("hashchange", route);
addEventListener("keydown", (event) => onKey(event, view.list));
addEventListener("acted", () => view.refresh());
addEventListener("unhandledrejection", (event) => toast(event.reason.message, { lasting: true }));
await watch();
route();
