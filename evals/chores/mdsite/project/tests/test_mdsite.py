from mdsite import frontmatter, pages, text, toc


def test_slugify():
    assert text.slugify("Hello, World!") == "hello-world"


def test_slugify_accents():
    assert text.slugify("Café menu") == "cafe-menu"


def test_reading_minutes():
    assert text.reading_minutes("word " * 201) == 2


def test_front_matter():
    assert frontmatter.split_front_matter("---\ntitle: Hi\n---\nBody") == ({"title": "Hi"}, "Body")


def test_a_title_with_a_colon():
    assert pages.read_page("---\ntitle: Git: a primer\n---\n").title == "Git: a primer"


def test_comments_in_code_are_not_headings():
    assert toc.headings("# Install\n```sh\n# as root\n```\n") == [(1, "Install")]


def test_repeated_headings():
    assert toc.table_of_contents("# Use\n## Use") == "- [Use](#use)\n  - [Use](#use-2)"


def test_tag_index():
    page = pages.read_page("---\ntitle: Hi\ntags: a, b\n---\n")
    assert pages.tag_index([page]) == {"a": ["/hi/"], "b": ["/hi/"]}
