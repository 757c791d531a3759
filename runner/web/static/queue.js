import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { row, split } from "./split.js";
import { counted } from "./words.js";

/** Every task, newest first. `wanted` is the number of the one to start on. */
export function queueView(wanted) {
  const filter = h("input", {
    type: "search",
    ariaLabel: "Filter",
    placeholder: "Filter by name, state, batch or reason",
    ariaKeyShortcuts: "/",
  });
  const count = h("p");
  const { list, element } = split(h(".summary", h(".filter", filter, h("kbd", "/")), count), draw);
  let items = [];

  function narrow() {
    const words = filter.value.toLowerCase().split(/\s+/);
    // From the start of a word, or "verified" would find the unverified.
    const found = items.filter((item) => words.every((word) => item.text.includes(` ${spaced(word)}`)));
    fill(
      count,
      (found.length < items.length ? `${found.length.toLocaleString("en")} of ` : "") + counted(items.length, "task"),
    );
    list.show(found, wanted);
    wanted = null;
  }

  async function refresh() {
    items = (await get("tasks")).reverse().map((task) => {
      const text = spaced(` ${task.id} ${task.name} ${task.label} ${task.batch} ${task.reason}`.toLowerCase());
      return { key: String(task.id), task, text };
    });
    narrow();
  }

  filter.oninput = narrow;
  return { element, list, refresh };
}

const spaced = (text) => text.replace(/[-_/.[\]`]/g, " ");
const draw = ({ task }) => row(task.label, task.name, `${task.id} · ${task.reason || task.batch}`, task.label);
