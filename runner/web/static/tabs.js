// The four ways to look at a task. Each gives the content of its tab.

import { retry } from "./actions.js";
import { get } from "./api.js";
import { diffView } from "./diff.js";
import { button, fill, h, pill } from "./dom.js";
import { clock, duration } from "./words.js";

/** A line that opens; what is inside is made only then. One with an id stays open when the tab is redrawn. */
function fold(summary, inside, properties) {
  const body = h(".inside");
  const ontoggle = async ({ target }) => target.open && fill(body, await inside());
  return h("details", { ontoggle, ...properties }, h("summary", summary), body);
}

function checks(task) {
  if (!task.checks.length) return h("p.quiet", "No check has judged this task.");
  return task.checks.map((check) => {
    const summary = [
      pill(check.passed ? "passed" : "failed"),
      h("code", check.command),
      h("time", duration(check.seconds)),
    ];
    return fold(summary, () => h("pre", check.output.trim() || "(no output)"), { open: true });
  });
}

async function steps(task) {
  const lines = await get(`tasks/${task.id}/steps`);
  if (!lines.length) return h("p.quiet", "It has not begun.");
  return lines.map((line) => {
    const summary = [h("time", clock(line.at)), h(`span.${line.kind}`, line.summary)];
    if (!line.detail.trim()) return h(".step", summary);
    return fold(summary, () => h("pre", line.detail), { id: `step-${line.id}` });
  });
}

function checkpoints(task) {
  if (!task.checkpoints.length) return h("p.quiet", "No checkpoints: no action has changed a file.");
  const ended = ["done", "cancelled"].includes(task.state) && !task.applied;
  return task.checkpoints.map(({ number, at, after, verdict }) => {
    const summary = [h("time", clock(at)), h("span", `${number}. after ${after}`), verdict && pill(verdict)];
    const again = ended && button("Retry from here", null, () => retry([task], number));
    return fold(summary, async () => [await diffView(task, number), again]);
  });
}

export const TABS = [
  { title: "Diff", key: "d", content: diffView },
  { title: "Checks", key: "c", content: checks },
  { title: "Steps", key: "s", content: steps },
  { title: "Checkpoints", key: "p", content: checkpoints },
];
