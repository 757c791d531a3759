import { get } from "./api.js";
import { empty, fill, h, percent } from "./dom.js";
import { List } from "./list.js";
import { clock, counted, duration } from "./words.js";

const TICK_STEPS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400];
const MOST_TICKS = 9;

export function timelineView() {
  const top = h(".top");
  let start, end;
  const share = (at) => (at - start) / (end - start);
  const list = new List({ rowHeight: 26, draw, onOpen: ({ key }) => (location.hash = `queue/${key}`) });

  function draw({ task }) {
    const bars = task.attempts.map(([from, to]) => {
      const style = { left: percent(share(from)), width: percent(share(to) - share(from)) };
      return h("i", { style, title: `${clock(from)}, ${duration(to - from)}` });
    });
    return h(`.lane.${task.label}`, h("span.name", task.name), h(".track", bars), h("span.aside", task.label));
  }

  function axis() {
    const step = TICK_STEPS.find((seconds) => (end - start) / seconds < MOST_TICKS);
    const ticks = [];
    for (let at = Math.ceil(start / step) * step; at <= end; at += step) {
      ticks.push(h("time", { style: { left: percent(share(at)) } }, clock(at, step < 60)));
    }
    return h(".lane.axis", h("span"), h(".track", ticks));
  }

  async function refresh() {
    const tasks = await get("timeline");
    if (!tasks.length) return fill(top, empty("No work yet", "Each attempt appears here as it runs."));
    start = tasks[0].attempts[0][0];
    end = tasks.reduce((latest, task) => Math.max(latest, task.attempts.at(-1)[1]), start + 1);
    const title = `${counted(tasks.length, "task")} in ${duration(end - start)}`;
    const note = `From ${clock(start)} to ${clock(end)}. Each bar is an attempt.`;
    fill(top, h(".summary", h("h1", title), h("p", note)), axis());
    list.show(tasks.map((task) => ({ key: String(task.id), task })));
  }

  return { element: h(".timeline", top, list.element), list, refresh };
}
