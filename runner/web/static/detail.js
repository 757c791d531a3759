import * as actions from "./actions.js";
import { get } from "./api.js";
import { button, fill, h, pill, prose } from "./dom.js";
import { TABS } from "./tabs.js";
import { compact, counted, duration } from "./words.js";

const NAMES_SHOWN = 12;
const [DIFF, , STEPS] = TABS;

/** The pane beside a list: the selected task, under the approval that it waits for, if any. */
export class Detail {
  element = h("article.detail", { tabIndex: -1 });
  #item;
  #tab;
  #drawn;
  #turn = 0;

  async show(item) {
    const turn = ++this.#turn;
    if (item?.key !== this.#item?.key) this.#leave();
    this.#item = item;
    if (!item) return fill(this.element);
    const task = await get(`tasks/${item.task.id}`);
    const tab = this.#tab ?? (task.changed_files.length ? DIFF : STEPS);
    const drawn = JSON.stringify([task, item.approval, tab.key]);
    // Drawing the same again would lose the reader's place. Only steps can change while the task does not.
    if (drawn === this.#drawn && !(tab === STEPS && task.state === "running")) return;
    const content = await tab.content(task);
    if (turn !== this.#turn) return;
    this.#draw(task, item, tab, content);
    this.#drawn = drawn;
  }

  /** Until the next task is drawn, a key must not act on the one before. */
  #leave() {
    this.element.inert = true;
    this.#tab = this.#drawn = undefined;
  }

  #draw(task, item, tab, content) {
    const stayed = !this.element.inert;
    const unfolded = stayed ? [...this.element.querySelectorAll("details[open][id]")] : [];
    const own = task.approvals.map((approval) => ({ ...approval, ids: [approval.id] }))[0];
    const approval = item.approval ?? own;
    const tabs = TABS.map((one) => button(one.title, one.key, () => this.#turnTo(one), one === tab ? "tab.on" : "tab"));
    fill(
      this.element,
      approval && request(approval, item.tasks ?? [task]),
      head(task),
      h(".tabs", tabs),
      h("section", content),
    );
    for (const fold of unfolded) document.getElementById(fold.id)?.replaceWith(fold);
    if (!stayed) this.element.scrollTop = 0;
    this.element.inert = false;
  }

  #turnTo(tab) {
    this.#tab = tab;
    this.show(this.#item);
  }
}

function request(approval, tasks) {
  const names = tasks.slice(0, NAMES_SHOWN).map((task) => h("a", { href: `#queue/${task.id}` }, task.name));
  return h(
    ".request",
    h("h2", `${counted(tasks.length, "task")} ${tasks.length === 1 ? "waits" : "wait"} for your approval`),
    h("p", prose(approval.why)),
    h("pre", approval.action),
    h("p.names", names, tasks.length > NAMES_SHOWN && `and ${tasks.length - NAMES_SHOWN} more`),
    h(
      ".actions",
      button("Approve", "y", () => actions.approve(approval), "primary"),
      button("Deny", "n", () => actions.deny(approval)),
    ),
  );
}

function head(task) {
  const facts = [
    `Task ${task.id}`,
    task.batch,
    task.attempts.at(-1)?.model,
    task.attempts.length && counted(task.attempts.length, "attempt"),
    task.seconds && duration(task.seconds),
    task.tokens.generated && `${compact(task.tokens.generated)} tokens written`,
    task.repo.split("/").pop(),
  ];
  const warnings = [
    ...task.flags,
    ...task.flaky.map((test) => `flaky: ${test}`),
    ...task.excused.map((test) => `excused: ${test}`),
  ];
  return h(
    "header",
    h(".title", h("h1", task.name), pill(task.label), h(".actions", offers(task))),
    h("p.facts", facts.filter(Boolean).join("  ·  ")),
    h("p.goal", task.goal.trim()),
    task.reason &&
      task.state !== "parked" &&
      h(
        `.verdict.${task.verdict ?? task.state}`,
        h("p", prose(task.reason)),
        warnings.map((text) => h("p.warning", text)),
      ),
    task.answer && h("p.answer", h("b", "The model: "), task.answer),
  );
}

function offers(task) {
  if (task.applied) return button("Roll back", "u", () => actions.rollback(task));
  if (!["done", "cancelled"].includes(task.state)) return button("Cancel", "x", () => actions.cancel(task));
  const apply =
    task.verdict === "verified"
      ? button("Apply", "a", () => actions.apply([task]), "primary")
      : button("Apply anyway", "a", () => actions.applyAnyway(task));
  return [
    task.state === "done" && task.changed_files.length && apply,
    button("Retry", "r", () => actions.retry([task])),
    !task.discarded && button("Discard", "x", () => actions.discard(task)),
  ];
}
