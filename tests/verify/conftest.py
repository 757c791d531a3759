import pytest

from tests.support.verifying import Project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Makes projects. For a whole module, so that its tests can share one, and its cached baseline."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUNNER_HOME", str(tmp_path_factory.mktemp("home")))
        yield lambda *args, **keys: Project(tmp_path_factory.mktemp("project"), *args, **keys)
