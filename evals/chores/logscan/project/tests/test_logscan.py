import pytest

from logscan import cli, records, stats, units

LOG = """\
10.0.0.1 "GET /" 200 2048 30ms
10.0.0.2 "GET /missing" 404 100 5ms
10.0.0.1 "POST /" 200 1024 1500ms
"""


@pytest.fixture
def log_file(tmp_path):
    (tmp_path / "access.log").write_text(LOG)
    return str(tmp_path / "access.log")


def test_bad_lines_are_skipped():
    assert len(records.parse_lines(["garbage", *LOG.splitlines()])) == 3


def test_not_modified_responses_are_counted():
    assert len(records.parse_lines(['10.0.0.1 "GET /logo.png" 304 - 2ms'])) == 1


def test_median():
    assert stats.percentile([40, 10, 30, 20], 50) == 20


def test_human_size():
    assert units.human_size(2048) == "2 KiB"


def test_summary(log_file, capsys):
    assert cli.main([log_file]) == 0
    assert capsys.readouterr().out == "3 requests, 3 KiB, p95 1.5 s\n2 /\n1 /missing\n"


def test_status_option(log_file, capsys):
    assert cli.main([log_file, "--status", "404"]) == 0
    assert capsys.readouterr().out.startswith("1 requests")
