// Elements are built here and never parsed from strings, so text stays text.

/** h("span.pill.verified", {title}, "text"). Falsy children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style, ...properties } = children.shift();
    Object.assign(element, properties);
    Object.assign(element.style, style);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const pill = (label) => h(`span.pill.${label}`, label);
export const empty = (title, hint) => h(".empty", h("h2", title), h("p", hint));
export const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
export const percent = (share) => `${share * 100}%`;

/** A button that its key also presses, for as long as it is on the page. */
export function button(label, key, onclick, look = "plain") {
  return h(`button.${look}`, { type: "button", onclick, ariaKeyShortcuts: key }, label, key && h("kbd", key));
}

let fading;

export function toast(text, { lasting = false } = {}) {
  const box = document.getElementById("toast");
  clearTimeout(fading);
  fill(box, h("p", text), lasting && button("Close", "Escape", () => fill(box)));
  if (!lasting) fading = setTimeout(() => fill(box), 5000);
}
