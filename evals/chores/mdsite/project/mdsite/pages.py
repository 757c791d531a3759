from dataclasses import dataclass

from mdsite.frontmatter import split_front_matter
from mdsite.text import reading_minutes, slugify


@dataclass
class Page:
    title: str
    url: str
    tags: list
    minutes: int
    draft: bool


def read_page(source):
    fields, body = split_front_matter(source)
    title = fields.get("title", "Untitled")
    tags = [tag.strip() for tag in fields.get("tags", "").split(",") if tag.strip()]
    draft = fields.get("draft") == "true"
    return Page(title, f"/{slugify(title)}/", tags, reading_minutes(body), draft)


def tag_index(pages):
    """The URLs of the published pages under each tag."""
    index = {}
    for page in pages:
        if not page.draft:
            for tag in page.tags:
                index.setdefault(tag, []).append(page.url)
    return index


def tag_links(pages):
    return [(tag, f"/tags/{slugify(tag)}/") for tag in sorted(tag_index(pages))]
