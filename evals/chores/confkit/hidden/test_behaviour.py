import pytest

from confkit import loader, merge, values


def test_a_merge_shares_nothing():
    base, override = {"a": {"b": 1}, "list": [1]}, {"new": {"c": 2}}
    merged = merge.deep_merge(base, override)
    merged["a"]["b"] = merged["new"]["c"] = 0
    merged["list"].append(2)
    assert (base, override) == ({"a": {"b": 1}, "list": [1]}, {"new": {"c": 2}})


def test_lookup_keeps_every_value():
    for value in (False, "", None, {}):
        assert merge.lookup({"a": {"b": value}}, "a.b", "default") == value
    assert merge.lookup({"a": 1}, "a.b", "default") == "default"


def test_fallbacks():
    variables = {"SET": "x", "EMPTY": ""}
    assert values.expand("${SET:-a} ${EMPTY:-b} ${UNSET:-} ${EMPTY}.", variables) == "x b  ."
    assert values.expand("${URL:-http://a:1/b-c}", {}) == "http://a:1/b-c"
    with pytest.raises(KeyError):
        values.expand("${UNSET}", variables)


def test_files(tmp_path):
    path = tmp_path / "app.json"
    path.write_text('{"db": {"host": "${HOST}"}, "debug": true}')
    settings = loader.load(path, {"HOST": "h", "APP_DEBUG": "no"}, [{"extra": 1}])
    assert settings == {"debug": False, "db": {"host": "h", "port": 5432}, "extra": 1}
    path.write_text("{")
    with pytest.raises(loader.ConfigError):
        loader.load(path, {})


def test_from_environment():
    environ = {"APP_A__B__C": "on", "APP_A__D": "x", "MY_APP_E": "1"}
    assert loader.from_environment(environ) == {"a": {"b": {"c": True}, "d": "x"}}
