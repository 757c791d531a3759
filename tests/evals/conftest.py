import pytest

from tests.support.fake_ollama import MODEL, FakeOllama
from tests.support.night import Night


@pytest.fixture
def night(tmp_path):
    with FakeOllama(models=(MODEL, "weak:1b")) as ollama:
        night = Night(tmp_path, ollama)
        yield night
        night.close()
