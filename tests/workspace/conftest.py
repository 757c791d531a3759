import pytest

from runner.workspace.shadow import Shadow
from tests.support.repos import make_repo


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    """A user with no git settings, until a test writes some."""
    home = tmp_path / "user"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)
    return home


@pytest.fixture
def shadow_of(tmp_path):
    return lambda files, git=False: Shadow(tmp_path / "state", make_repo(tmp_path / "repo", files, git))
