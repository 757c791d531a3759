import { fill, h } from "./dom.js";

const SPARE_ROWS = 8;

/** A list that draws only the rows in sight. Items with a `key` can be selected; the rest are headings. */
export class List {
  #items = [];
  #sheet = h(".sheet");
  #key = null;

  constructor({ rowHeight, draw, onSelect = () => {}, onOpen = () => {} }) {
    Object.assign(this, { rowHeight, draw, onSelect, onOpen });
    this.element = h(".list", { role: "listbox", ariaLabel: "Tasks", onscroll: () => this.#paint() }, this.#sheet);
    new ResizeObserver(() => this.#paint()).observe(this.element);
  }

  get selected() {
    return this.#items[this.#index];
  }

  get #index() {
    return this.#items.findIndex((item) => item.key === this.#key);
  }

  /** The selection stays with its item; if that has gone, it passes to the next that is still there. */
  show(items, wanted = null) {
    const keys = new Set(items.map((item) => item.key).filter(Boolean));
    const following = this.#items.slice(Math.max(this.#index, 0)).map((item) => item.key);
    const key = [wanted, ...following, ...keys].find((one) => keys.has(one)) ?? null;
    this.#items = items;
    this.#sheet.style.height = `${items.length * this.rowHeight}px`;
    this.#select(key);
  }

  move(step) {
    const choices = this.#items.filter((item) => item.key);
    const index = Math.min(Math.max(choices.indexOf(this.selected) + step, 0), choices.length - 1);
    this.#select(choices[index]?.key ?? null);
  }

  #select(key) {
    const moved = key !== this.#key;
    this.#key = key;
    if (moved) this.#reveal();
    this.#paint();
    this.onSelect(this.selected);
  }

  #reveal() {
    const { scrollTop, clientHeight } = this.element;
    const [above, below] = [(this.#index - 1) * this.rowHeight, (this.#index + 2) * this.rowHeight];
    this.element.scrollTop = Math.min(Math.max(scrollTop, below - clientHeight), above);
  }

  #paint() {
    const first = Math.max(Math.floor(this.element.scrollTop / this.rowHeight) - SPARE_ROWS, 0);
    const count = Math.ceil(this.element.clientHeight / this.rowHeight) + 2 * SPARE_ROWS;
    fill(
      this.#sheet,
      this.#items.slice(first, first + count).map((item, index) => this.#row(item, first + index)),
    );
  }

  #row(item, index) {
    const row = this.draw(item);
    Object.assign(row.style, { top: `${index * this.rowHeight}px`, height: `${this.rowHeight}px` });
    if (!item.key) return row;
    const onclick = () => {
      this.#select(item.key);
      this.onOpen(item);
    };
    return Object.assign(row, { role: "option", ariaSelected: String(item.key === this.#key), onclick });
  }
}
