import re

from mdsite.text import slugify

HEADING = re.compile(r"(#{1,6}) +(.+)")


def headings(body):
    """The (level, title) of each heading."""
    found = []
    fence = None
    for line in body.splitlines():
        if fence:
            if line.startswith(fence):
                fence = None
        elif line.startswith(("```", "~~~")):
            fence = line[:3]
        elif match := HEADING.match(line):
            found.append((len(match[1]), match[2].strip()))
    return found


def table_of_contents(body):
    entries = []
    seen = {}
    for level, title in headings(body):
        anchor = slugify(title)
        seen[anchor] = seen.get(anchor, 0) + 1
        if seen[anchor] > 1:
            anchor += f"-{seen[anchor]}"
        entries.append(f"{'  ' * (level - 1)}- [{title}](#{anchor})")
    return "\n".join(entries)
