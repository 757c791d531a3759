check: python -m pytest -q
hidden_check: python -m pytest -q -W error::DeprecationWarning tests hidden/test_behaviour.py
protected: [tests/, pyproject.toml]
tasks:
  - name: leaking-defaults
    kind: fix
    part: report
    goal: Settings from one load() call leak into the next one. Find the cause and fix it properly.
    edits:
      - {file: confkit/merge.py, old: "from copy import deepcopy\n\n\n"}
      - {file: confkit/merge.py, old: deepcopy(base), new: dict(base)}
      - {file: confkit/merge.py, old: deepcopy(value), new: value}
      - {file: confkit/merge.py, old: "merged[key] = deep_merge(merged[key], value)", new: "merged[key].update(value)"}
  - name: falsy-lookup
    kind: fix
    part: tune
    goal: Setting retries to 0 has no effect, lookup returns the default instead.
    edits:
      - {file: confkit/merge.py, old: key not in settings, new: not settings.get(key)}
  - name: fallbacks
    kind: feature
    part: tune
    goal: >-
      Support ${NAME:-fallback} in expand, as the shell does: the fallback, which may be empty, is used when NAME is
      unset or empty.
    edits:
      - {file: confkit/values.py, old: "(?::-([^}]*))?"}
      - {file: confkit/values.py, old: "name, fallback =", through: "variables[name]", new: "return variables[match.group(1)]"}
  - name: clear-lint
    kind: lint
    part: report
    goal: Fix everything that ruff reports, without changing behaviour or adding noqa comments.
    check: [ruff check ., python -m pytest -q]
    hidden_check: [ruff check --ignore-noqa --config pyproject.toml confkit]
    edits:
      - {file: confkit/loader.py, old: "for name in environ:", new: "for name in environ.keys():"}
      - {file: confkit/loader.py, old: " as error"}
      - {file: confkit/loader.py, old: " from error"}
      - {file: confkit/loader.py, old: layers=None, new: "layers=[]"}
      - {file: confkit/loader.py, old: "(layers or [])", new: layers}
      - {file: confkit/merge.py, old: key not in settings, new: not key in settings}
  - name: annotate-values
    kind: annotate
    part: report
    goal: Make confkit/values.py pass mypy --strict, with real types rather than Any or type-ignore comments.
    check: [mypy --strict confkit/values.py, python -m pytest -q]
    hidden_check: [mypy --strict confkit/values.py, "! grep -Ew 'Any|type: *ignore|mypy' confkit/values.py"]
    unannotated: [confkit/values.py]
    edits:
      - {file: confkit/values.py, old: "from collections.abc import Mapping\n"}
  - name: extract-environment
    kind: refactor
    part: tune
    goal: >-
      load() in confkit/loader.py does too much. Extract the part that reads the environment into
      from_environment(environ, prefix="APP_"), returning the nested dict, and call it from load.
    hidden_check: ["test $(grep -c 'split(' confkit/loader.py) = 1"]
    edits:
      - {file: confkit/loader.py, old: def from_environment, through: "return settings\n\n\n"}
      - {file: confkit/loader.py, old: "from_environment(environ)]", new: "overrides]"}
      - file: confkit/loader.py
        old: settings = DEFAULTS
        new: |-
          overrides = {}
              for name in environ:
                  if not name.startswith("APP_"):
                      continue
                  *parents, key = name.removeprefix("APP_").lower().split("__")
                  section = overrides
                  for parent in parents:
                      section = section.setdefault(parent, {})
                  section[key] = coerce(environ[name])
              settings = DEFAULTS
