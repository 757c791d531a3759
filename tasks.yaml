# Two bugs in a small project. `runner run` works on a copy: nothing here changes until `runner apply`.
defaults:
  repo: evals/example

tasks:
  - name: total
    goal: The total of a basket comes out too low. Fix it.
    check: python -m pytest -q -k total

  - name: cheapest
    goal: The cheapest price is wrong. Fix it.
    check: python -m pytest -q -k cheapest
    mode: ask  # every edit waits for `runner approve`
