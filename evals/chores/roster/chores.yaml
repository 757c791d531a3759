check: python -m pytest -q
hidden_check: python -m pytest -q -W error::DeprecationWarning tests hidden/test_behaviour.py
protected: [tests/, pyproject.toml]
tasks:
  - name: nested-meetings
    kind: fix
    part: tune
    goal: A short meeting inside a long one makes the rest of the long one look free. Fix the failing test.
    edits:
      - {file: roster/intervals.py, old: "max(merged[-1][1], end)", new: end}
  - name: office-hours
    kind: fix
    part: report
    goal: People with meetings before or after office hours get offered slots outside office hours. Fix it.
    edits:
      - file: roster/intervals.py
        old: if cursor < min(
        through: max(cursor, end)
        new: |-
          if cursor < start:
                      free.append((cursor, start))
                  cursor = end
  - name: workdays-back
    kind: feature
    part: report
    goal: Let add_workdays take a negative count and go backwards, still skipping weekends and holidays.
    edits:
      - file: roster/workdays.py
        old: step = timedelta
        through: "holidays):\n            day += step"
        new: |-
          for _ in range(count):
                  day += timedelta(days=1)
                  while not is_workday(day, holidays):
                      day += timedelta(days=1)
  - name: utcnow
    kind: deprecation
    part: tune
    goal: utcnow() and utcfromtimestamp() are deprecated since Python 3.12. Use timezone-aware UTC datetimes instead.
    check: [ruff check ., python -m pytest -q]
    edits:
      - {file: roster/booking.py, old: ", timezone\n", new: "\n"}
      - {file: roster/booking.py, old: "now(timezone.utc) -", new: "utcnow() -"}
      - {file: roster/booking.py, old: now(timezone.utc), new: utcnow()}
      - {file: roster/booking.py, old: "fromtimestamp(timestamp, timezone.utc)", new: utcfromtimestamp(timestamp)}
  - name: annotate-workdays
    kind: annotate
    part: tune
    goal: Add type hints to roster/workdays.py. Callers pass holidays as a list, a set or a tuple. No Any, please.
    check: [mypy --strict roster/workdays.py, python -m pytest -q]
    hidden_check: [mypy --strict hidden/callers.py, "! grep -Ew 'Any|type: *ignore|mypy' roster/workdays.py"]
    unannotated: [roster/workdays.py]
    edits:
      - {file: roster/workdays.py, old: "from collections.abc import Collection\n"}
      - {file: roster/workdays.py, old: "import date, timedelta", new: import timedelta}
  - name: test-clock
    kind: tests
    part: report
    goal: >-
      Add tests/test_clock.py for roster/clock.py. Cover parsing, zero-padded formatting, and the first hour and the
      first minute that are out of range.
    check: [python -m pytest -q tests/test_clock.py]
    absent: [tests/test_clock.py]
    must_catch:
      - {file: roster/clock.py, old: "hours < 24", new: "hours <= 24"}
      - {file: roster/clock.py, old: "minutes < 60", new: "minutes <= 60"}
      - {file: roster/clock.py, old: "hours * 60", new: "hours * 100"}
      - {file: roster/clock.py, old: "// 60:02d", new: "// 60"}
