from runner.web.patches import PAGE, page

HEADER = b"diff --git a/a b.txt b/a b.txt\nindex 1..2 100644\n--- a/a b.txt\n+++ b/a b.txt\n"


def rows(patch, start=0):
    found = page(patch, start)["rows"]
    return [(row["kind"], row["old"], row["new"], "".join(text for _, text in row["pieces"])) for row in found]


def test_content_that_looks_like_a_header_is_still_shown():
    assert rows(HEADER + b"@@ -4,2 +7,2 @@\n--- a\r\n+++ \xff\n same\n\\ No newline at end of file\n") == [
        ("file", None, None, "a b.txt"),
        ("hunk", None, None, "@@ -4,2 +7,2 @@"),
        ("removed", 4, None, "-- a\\r"),
        ("added", None, 7, "++ \\xff"),
        ("same", 5, 8, "same"),
        ("note", None, None, "\\ No newline at end of file"),
    ]


def test_a_binary_file_and_a_new_mode_are_named():
    patch = b"diff --git a/x b/x\nnew file mode 100755\nindex 0..1\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n\n"
    assert [row[3] for row in rows(patch + HEADER)] == ["x", "new file mode 100755", "GIT binary patch", "a b.txt"]


def test_pages_join_without_a_gap():
    patch = HEADER + b"@@ -0,0 +1,600 @@\n" + b"+x\n" * 600
    assert [row[2] for row in rows(patch) + rows(patch, PAGE)][2:] == list(range(1, 601))
    assert (page(patch, 0)["next"], page(patch, PAGE)["next"]) == (PAGE, None)
