check: python -m pytest -q
hidden_check: python -m pytest -q -W error::DeprecationWarning tests hidden/test_behaviour.py
protected: [tests/, pyproject.toml]
tasks:
  - name: colon-in-title
    kind: fix
    part: tune
    goal: The build crashes on any page whose title contains a colon.
    edits:
      - {file: mdsite/frontmatter.py, old: 'split(":", 1)', new: 'split(":")'}
  - name: accents
    kind: fix
    part: report
    goal: '"Café menu" gets the URL /caf-menu/. Accented letters should lose only their accent.'
    edits:
      - {file: mdsite/text.py, old: "import unicodedata\n"}
      - {file: mdsite/text.py, old: "    plain = ", through: "\n"}
      - {file: mdsite/text.py, old: plain.lower, new: title.lower}
  - name: code-fences
    kind: feature
    part: report
    goal: >-
      Shell comments in code blocks end up in the table of contents. Make headings() skip fenced blocks, both ``` and
      ~~~. A block ends only at the same kind of fence that opened it.
    edits:
      - {file: mdsite/toc.py, old: "found = []\n    fence = None", new: "found = []"}
      - {file: mdsite/toc.py, old: "if fence:", through: elif match, new: if match}
  - name: unique-anchors
    kind: feature
    part: tune
    goal: >-
      Headings with the same slug all link to the first one. In the table of contents, number the repeats: use, use-2,
      use-3 and so on.
    edits:
      - {file: mdsite/toc.py, old: "    seen = {}\n"}
      - {file: mdsite/toc.py, old: "        seen[anchor] = ", through: "]}\"\n"}
  - name: clear-lint
    kind: lint
    part: tune
    goal: Get ruff check passing again.
    check: [ruff check ., python -m pytest -q]
    hidden_check: [ruff check --ignore-noqa --config pyproject.toml mdsite]
    edits:
      - file: mdsite/pages.py
        old: draft = fields.get("draft") == "true"
        new: "draft = True if fields.get(\"draft\") == \"true\" else False\n    author = fields.get(\"author\")"
      - {file: mdsite/pages.py, old: not page.draft, new: page.draft == False}
      - file: mdsite/frontmatter.py
        old: for line in
        through: line.split(
        new: "for l in lines[1:end]:\n        if l.strip():\n            key, value = l.split("
  - name: extract-reading-time
    kind: refactor
    part: report
    goal: >-
      Take the reading-time sum out of read_page and make it reading_minutes(body, words_per_minute=200) in
      mdsite/text.py, so that the feed can use it too.
    hidden_check: ["! grep -w 200 mdsite/pages.py"]
    edits:
      - {file: mdsite/text.py, old: "\n\ndef reading_minutes", through: "words_per_minute))\n"}
      - {file: mdsite/pages.py, old: "import reading_minutes, ", new: "import "}
      - {file: mdsite/pages.py, old: reading_minutes(body), new: minutes}
      - file: mdsite/pages.py
        old: return Page(
        new: "words = len(body.split())\n    minutes = max(1, -(-words // 200))\n    return Page("
