from mdsite import frontmatter, pages, text, toc


def test_slugify():
    assert text.slugify(" Über  señor's crème brûlée 2 ") == "uber-senor-s-creme-brulee-2"


def test_reading_minutes():
    assert [text.reading_minutes("word " * count) for count in (0, 200, 401)] == [1, 1, 3]
    assert pages.read_page("word " * 201).minutes == 2


def test_front_matter():
    source = "---\nlink: http://a:80/b\n\n---\nOne\n---\nTwo"
    assert frontmatter.split_front_matter(source) == ({"link": "http://a:80/b"}, "One\n---\nTwo")
    assert frontmatter.split_front_matter("Plain") == ({}, "Plain")


def test_fences():
    body = "~~~\n# no\n```\n# no\n~~~\n## Yes\n```python\n# no\n```\n# Also"
    assert toc.headings(body) == [(2, "Yes"), (1, "Also")]


def test_anchors():
    lines = toc.table_of_contents("# A b\n# C\n# a B\n# A b!").splitlines()
    assert [line.partition("(#")[2] for line in lines] == ["a-b)", "c)", "a-b-2)", "a-b-3)"]
    assert toc.table_of_contents("# C") == "- [C](#c)"


def test_tags():
    draft = pages.read_page("---\ntags: x\ndraft: true\n---\n")
    live = pages.read_page("---\ntags: Web Dev,\ndraft: false\n---\n")
    assert (draft.draft, live.draft) == (True, False)
    assert pages.tag_links([draft, live]) == [("Web Dev", "/tags/web-dev/")]
