import { applyAll, retry } from "./actions.js";
import { get } from "./api.js";
import { button, fill, h } from "./dom.js";
import { row, split } from "./split.js";
import { compact, counted, duration } from "./words.js";

const TITLES = {
  approval: "Waiting for you",
  verified: "Verified",
  unverified: "Unverified",
  failed: "Did not succeed",
  answered: "Answered",
  unfinished: "Not finished",
};
const EVIDENCE = { fixed: "Fixed the checks", kept: "Kept the checks green" };

export function reportView() {
  const top = h(".summary");
  const { list, element } = split(top, draw);

  async function refresh() {
    const report = await get("report");
    fill(top, summary(report));
    list.show(items(report.groups));
  }

  return { element, list, refresh };
}

function summary({ total, counts, spent, groups }) {
  if (!total) return [h("h1", "Nothing here yet"), h("p", "Press + to add a task, or queue a file with runner run.")];
  const tasksOf = (kind) => groups.filter((group) => group.kind === kind).flatMap((group) => group.tasks);
  const [ready, parked] = [tasksOf("verified"), tasksOf("approval")];
  const news = [ready.length && `${ready.length} ready to apply`, parked.length && `${parked.length} waiting for you`];
  const shares = Object.entries(counts).sort(([, one], [, other]) => other - one);
  return [
    h("h1", news.filter(Boolean).join(", ") || "Nothing to approve or apply"),
    h(
      "p",
      `${counted(total, "task")}  ·  ${duration(spent.seconds)} of work  ·  ${compact(spent.tokens.generated)} tokens written`,
    ),
    h(
      ".shares",
      shares.map(([label, number]) => h(`i.${label}`, { style: { flexGrow: number } })),
    ),
    h(
      ".legend",
      shares.map(([label, number]) => h(`span.${label}`, h("i.dot"), `${number} ${label}`)),
    ),
    ready.length > 1 && button(`Apply all ${ready.length} verified`, "A", () => applyAll(ready)),
  ];
}

/** Identical approvals are one row, under one heading. A task's key changes with its group. */
function items(groups) {
  const asking = groups.filter((group) => group.approval);
  const requests = asking.map(({ approval, tasks }) => ({ key: approval.ids[0], approval, tasks, task: tasks[0] }));
  const results = groups
    .filter((group) => !group.approval)
    .flatMap((group) => [group, ...group.tasks.map((task) => ({ key: `${group.kind} ${task.id}`, task }))]);
  const heading = { kind: "approval", tasks: asking.flatMap((group) => group.tasks) };
  return requests.length ? [heading, ...requests, ...results] : results;
}

function draw(item) {
  if (!item.key) return heading(item);
  const { task, tasks, approval } = item;
  if (approval) {
    const who = tasks.length > 1 ? counted(tasks.length, "task") : task.name;
    return row("parked", h("code", approval.action.slice(0, 200)), who, approval.class);
  }
  const size = task.size && [h("ins", `+${task.size.added}`), h("del", `−${task.size.removed}`)];
  const why = (task.label === "verified" && EVIDENCE[task.evidence]) || (task.label === "answered" && task.answer);
  const flags = task.flags.length && h("span.warning", `${task.flags.join("; ")} · `);
  return row(task.label, task.name, [flags, why || task.reason || task.label], size);
}

function heading({ kind, tasks, cause }) {
  const worthRetrying = kind === "failed" && tasks.length > 1 && tasks[0].label !== "skipped";
  const again = worthRetrying && button("Retry all", null, () => retry(tasks), "link");
  return h(".heading", h("b", TITLES[kind]), String(tasks.length), h("span", { title: cause ?? "" }, cause), again);
}
