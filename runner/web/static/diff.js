import { get } from "./api.js";
import { button, h } from "./dom.js";

/** A task's change. Further pages are fetched as the reader nears them. */
export async function diffView(task, checkpoint) {
  const view = h(".diff");

  async function extend(start) {
    const { rows, next } = await get(`tasks/${task.id}/diff?start=${start}&checkpoint=${checkpoint ?? ""}`);
    view.append(h(".page", rows.map(row)));
    if (next === null) return;
    const more = button("Show more", null, () => {
      nearing.disconnect();
      more.remove();
      extend(next);
    });
    const nearing = new IntersectionObserver(([seen]) => seen.isIntersecting && more.click());
    nearing.observe(view.appendChild(more));
  }

  await extend(0);
  return view.textContent ? view : h("p.quiet", "No change to show.");
}

function row({ kind, old, new: now, pieces }) {
  const code = h(
    "code",
    pieces.map(([colour, text]) => (colour ? h(`span.${colour}`, text) : text)),
  );
  return h(
    `.line.${kind}`,
    [old, now].map((number) => h("span.at", number && String(number))),
    code,
  );
}
