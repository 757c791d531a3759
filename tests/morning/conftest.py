import pytest

from tests.support.fake_ollama import FakeOllama
from tests.support.night import Night


@pytest.fixture
def night(tmp_path):
    with FakeOllama() as ollama:
        night = Night(tmp_path, ollama)
        night.env |= {"COLUMNS": "80", "LINES": "24", "TERM": "xterm", "HOME": str(tmp_path)}
        yield night
        night.close()
