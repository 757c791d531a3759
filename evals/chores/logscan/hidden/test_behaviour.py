import pytest

from logscan import cli, records, stats, units

LOG = """\
a "GET /b?page=1" 500 1 1ms
a "POST /b?page=2" 503 1 1ms
a "GET /c" 404 1 1ms
a "GET /a" 205 1 1ms
"""


def test_no_body_is_size_zero():
    assert records.parse_line('a "GET /" 304 - 2ms').size == 0
    for line in ['a "GET /" 200 -5 2ms', 'a "GET /" 200 abc 2ms']:
        with pytest.raises(ValueError):
            records.parse_line(line)


def test_bad_lines_are_warned_of(caplog):
    assert records.parse_lines(["", "garbage"]) == []
    assert [(entry.levelname, entry.getMessage()) for entry in caplog.records] == [("WARNING", "skipping line 2")]


def test_percentile():
    values = [50, 10, 40, 20, 30]
    assert [stats.percentile(values, percent) for percent in (0, 20, 21, 50, 100)] == [10, 10, 20, 30, 50]
    assert values == [50, 10, 40, 20, 30]


def test_top_paths():
    assert stats.top_paths(records.parse_lines(LOG.splitlines())) == [("/b", 2), ("/a", 1), ("/c", 1)]


def test_human_size():
    assert [units.human_size(size) for size in (0, 1024**2, 5 * 1024**3)] == ["0 B", "1 MiB", "5 GiB"]


@pytest.mark.parametrize(
    ("options", "count"),
    [("--status 5xx", 2), ("--status 503", 1), ("--status 5xx --method get", 1), ("--status 3xx", 0)],
)
def test_options(tmp_path, capsys, options, count):
    (tmp_path / "log").write_text(LOG)
    assert cli.main([str(tmp_path / "log"), *options.split()]) == (0 if count else 1)
    assert capsys.readouterr().out[:1] == (str(count) if count else "")
