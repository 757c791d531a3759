import { Detail } from "./detail.js";
import { h } from "./dom.js";
import { List } from "./list.js";

/** A list under `top`, beside the selected item's detail. */
export function split(top, draw) {
  const detail = new Detail();
  const list = new List({
    rowHeight: 52,
    draw,
    onSelect: (item) => detail.show(item),
    onOpen: () => detail.element.focus(),
  });
  return { list, element: h(".split", h("aside", top, list.element), detail.element) };
}

export function row(label, title, subtitle, aside) {
  return h(`.row.${label}`, h("i.dot"), h("span.name", title), h("span.aside", aside), h("span.reason", subtitle));
}
