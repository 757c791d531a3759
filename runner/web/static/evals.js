import { get } from "./api.js";
import { empty, fill, h, percent } from "./dom.js";
import { counted, duration } from "./words.js";

const rate = (share) => `${Math.round(share * 100)}%`;
const points = (share) => `${share > 0 ? "+" : ""}${Math.round(share * 100)}`;
const RATES = { ticks: [0, 0.25, 0.5, 0.75, 1], place: (share) => share, say: rate };
const DIFFERENCES = { ticks: [-1, -0.5, 0, 0.5, 1], place: (share) => (share + 1) / 2, say: points };

export function evalsView() {
  const element = h(".evals");

  async function refresh() {
    const evals = await get("evals");
    fill(
      element,
      evals.length
        ? evals.map(card)
        : empty("No evals yet", "Compare two models with runner eval --model A --model B."),
    );
  }

  return { element, refresh };
}

function card({ suite, batch, created, sheets }) {
  const differences = sheets.flatMap(({ model, differences }) =>
    differences.map((one) =>
      mark(DIFFERENCES, `${model} against ${one.against}`, one.difference, one.interval, counted(one.tasks, "task")),
    ),
  );
  return h(
    "section",
    h(
      "header",
      h("h2", suite),
      h("time", `${batch} · ${new Date(created * 1000).toLocaleDateString([], { dateStyle: "medium" })}`),
    ),
    sheets.length
      ? chart(RATES, "Passed, with 95% intervals", sheets.map(scores))
      : h("p.quiet", `Not scored yet: runner eval ${batch}`),
    differences.length && chart(DIFFERENCES, "Paired difference, in points", differences),
    sheets.map((sheet) => h("p.cost", cost(sheet))),
  );
}

function scores(sheet) {
  const score = (name, { passed, total, interval }) =>
    mark(RATES, name, passed / total, interval, `${passed} of ${total}`);
  const categories = Object.entries(sheet.categories);
  return [
    score(sheet.model, sheet),
    categories.length > 1 &&
      h(
        ".parts",
        categories.map((category) => score(...category)),
      ),
  ];
}

function cost({ model, seconds, correct_per_hour: speed, false_verified: wrong }) {
  const hidden = wrong.verified ? `; ${wrong.count} of ${wrong.verified} verified results failed a hidden check` : "";
  return `${model}: ${duration(seconds)}, ${speed} correct an hour${hidden}`;
}

function chart({ ticks, place, say }, title, marks) {
  const labels = ticks.map((tick) => h("span", { style: { left: percent(place(tick)) } }, say(tick)));
  return h("figure", h(".mark.scale", h("span", title), h(".plot", labels)), marks);
}

function mark({ place, say }, name, value, [low, high], basis) {
  const range = h("i.range", { style: { left: percent(place(low)), width: percent(place(high) - place(low)) } });
  const point = h("i.point", { style: { left: percent(place(value)) } });
  return h(
    ".mark",
    h("span", name),
    h(".plot", range, point),
    h("span.aside", h("b", say(value)), ` (${say(low)} to ${say(high)}) · ${basis}`),
  );
}
