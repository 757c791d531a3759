import { button, fill, h } from "./dom.js";

export function modal(title, ...content) {
  const dialog = h("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, h("h2", title), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** `submit` gets the fields that were filled in. If it fails, the form stays open and says why. */
export function ask(title, verb, content, submit) {
  const problem = h("p.problem", { role: "alert" });
  const confirm = h("button.primary", { autofocus: true }, verb, h("kbd", "↵"));
  const form = h("form", { onsubmit, onkeydown }, content, problem);
  form.append(
    h(
      "footer",
      button("Back", null, () => dialog.close()),
      confirm,
    ),
  );
  const dialog = modal(title, form);
  form.querySelector("input, textarea")?.focus();

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("textarea")) return;
    event.preventDefault();
    confirm.click();
  }

  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim())));
      dialog.close();
    } catch (error) {
      fill(problem, error.message);
      confirm.disabled = false;
    }
  }
}

export function field(label, name, properties = {}, tag = "input") {
  return h("label.field", label, h(tag, { name, autocomplete: "off", ...properties }));
}
