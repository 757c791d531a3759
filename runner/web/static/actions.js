// What the user can do. The server decides whether it may be done.

import { post } from "./api.js";
import { ask, field } from "./dialog.js";
import { h, toast } from "./dom.js";
import { counted } from "./words.js";

const MODES = ["auto", "ask", "read-only", "full-access"];
const LINES_TOLD = 8;

const named = (tasks) => (tasks.length === 1 ? tasks[0].name : counted(tasks.length, "task"));
const on = (tasks, verb, options) => post(verb, { tasks: tasks.map((task) => task.id), ...options });

export function approve({ ids, action }) {
  ask(`Approve for ${counted(ids.length, "task")}?`, "Approve", h("pre", action), async () => {
    await post("decide", { ids, approved: true });
    toast(`Approved. ${counted(ids.length, "task")} back in the queue.`);
  });
}

export function deny({ ids }) {
  ask(`Deny for ${counted(ids.length, "task")}?`, "Deny", field("Reason, for the model", "reason"), async (given) => {
    await post("decide", { ids, approved: false, ...given });
    toast(`Denied. ${counted(ids.length, "task")} back in the queue.`);
  });
}

export async function apply(tasks, options) {
  toast(`Merging and checking ${named(tasks)}…`, { lasting: true });
  tell(await on(tasks, "apply", options));
}

export function applyAll(tasks) {
  const branch = field("To a new branch instead", "branch", { placeholder: "Leave empty to change your checkout" });
  const note = h("p", "A result that conflicts, or breaks the checks once merged, is left out and named.");
  ask(`Apply ${named(tasks)}?`, "Apply", [note, branch], (given) => apply(tasks, given));
}

export function applyAnyway(task) {
  const note = h("p", `It is ${task.verdict}: ${task.reason}`);
  ask(`Apply ${task.name} anyway?`, "Apply", note, () => apply([task], { force: true }));
}

export async function rollback(task) {
  tell(await on([task], "rollback"));
}

export function retry(tasks, checkpoint) {
  const note = field("Note for the model", "note", { rows: 3 }, "textarea");
  const box = h(
    "label.choice",
    h("input", { type: "checkbox", name: "fresh" }),
    "Start from the repository as it is now",
  );
  const title = `Retry ${named(tasks)}${checkpoint ? ` from checkpoint ${checkpoint}` : ""}`;
  ask(title, "Retry", [note, !checkpoint && box], async (given) => {
    const queued = await on(tasks, "retry", { note: given.note, fresh: "fresh" in given, checkpoint });
    toast(`Queued ${counted(queued, "task")} again.`);
  });
}

export function discard(task) {
  ask(`Discard ${task.name}?`, "Discard", h("p", "Its result and checkpoints are dropped for good."), async () => {
    await on([task], "discard");
    toast(`Discarded ${task.name}.`);
  });
}

export function cancel(task) {
  ask(`Cancel ${task.name}?`, "Cancel the task", h("p", "Tasks that need it are skipped."), async () => {
    await on([task], "cancel");
    toast(`Cancelled ${task.name}.`);
  });
}

export function add(folder) {
  const fields = [
    field(
      "Goal",
      "goal",
      { rows: 3, required: true, placeholder: "Make parse_date accept ISO week dates" },
      "textarea",
    ),
    field("Folder", "repo", { placeholder: folder }),
    field("Check", "check", { placeholder: "A command that must pass. Default: detected" }),
    field("Model", "model", { placeholder: "Default: your usual one" }),
    h(
      "label.field",
      "Mode",
      h(
        "select",
        { name: "mode" },
        MODES.map((mode) => h("option", mode)),
      ),
    ),
  ];
  ask("New task", "Queue it", fields, async (given) => {
    const task = await post("add", given);
    toast(task.new ? `Queued task ${task.id}.` : `That is task ${task.id}, already queued or done.`);
    location.hash = `queue/${task.id}`;
  });
}

/** What was left out is always named, and stays on screen. */
function tell(results) {
  const line = ({ name, result, why }) => `${name}: ${result}${why && `, since ${why}`}`;
  const left = results.filter((one) => one.result === "left out");
  const rest = results.filter((one) => one.result !== "left out").map(line);
  const more = rest.length > LINES_TOLD ? [`and ${rest.length - LINES_TOLD} more`] : [];
  toast([...left.map(line), ...rest.slice(0, LINES_TOLD), ...more].join("\n"), { lasting: left.length > 0 });
}
