import pytest

from runner.store import database


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("RUNNER_DATABASE", request.getfixturevalue("database_url"))


@pytest.fixture
def home(either_database, tmp_path, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path / "home"))
    with database.opened(tmp_path / "home"):
        yield tmp_path / "home"
