import pytest

from runner.store import database


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A state folder whose database is open in this process."""
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path / "home"))
    with database.opened(tmp_path / "home"):
        yield tmp_path / "home"
