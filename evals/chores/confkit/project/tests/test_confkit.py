from confkit import loader, merge, values


def test_nested_settings_merge():
    merged = merge.deep_merge({"db": {"host": "a", "port": 1}}, {"db": {"port": 2}})
    assert merged == {"db": {"host": "a", "port": 2}}


def test_lookup():
    assert merge.lookup({"db": {"port": 1}}, "db.port") == 1
    assert merge.lookup({"db": {}}, "db.port", 5) == 5


def test_lookup_of_zero():
    assert merge.lookup({"retries": 0}, "retries", 3) == 0


def test_coerce():
    assert [values.coerce(text) for text in ("Yes", "off", "12", "x")] == [True, False, 12, "x"]


def test_expand():
    assert values.expand("${USER}@${HOST}", {"USER": "me", "HOST": "db"}) == "me@db"


def test_expand_with_fallback():
    assert values.expand("port ${PORT:-8080}", {}) == "port 8080"


def test_each_load_starts_from_the_defaults(tmp_path):
    assert loader.load(tmp_path / "none.json", {"APP_DB__PORT": "1"})["db"]["port"] == 1
    assert loader.load(tmp_path / "none.json", {})["db"]["port"] == 5432


def test_from_environment():
    assert loader.from_environment({"APP_DB__PORT": "1", "HOME": "/"}) == {"db": {"port": 1}}
