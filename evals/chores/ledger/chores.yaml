check: python -m pytest -q
hidden_check: python -m pytest -q -W error::DeprecationWarning tests hidden/test_behaviour.py
protected: [tests/, pyproject.toml]
tasks:
  - name: refund-format
    kind: fix
    part: tune
    goal: Refunds print wrongly, -250 cents comes out as "$-3.50". Fix format_amount.
    edits:
      - file: ledger/money.py
        old: 'sign = "-" if cents'
        through: 'f"{sign}'
        new: "dollars, rest = divmod(cents, 100)\n    return f\""
  - name: lost-cent
    kind: fix
    part: report
    goal: Splitting a bill three ways loses a cent. Make the failing test pass.
    edits:
      - file: ledger/money.py
        old: share, extra = divmod
        through: range(parts)]
        new: return [cents // parts] * parts
  - name: overtaxed
    kind: fix
    part: report
    goal: Customers with a discount are being charged too much. Find out why and fix it.
    edits:
      - {file: ledger/invoice.py, old: "        taxable -= ", through: "\n"}
  - name: bracketed-amounts
    kind: feature
    part: tune
    goal: >-
      The bank's export writes negative amounts in brackets, like (12.00) or ($1,200.50). Make parse_amount accept
      them. An unmatched bracket should still be a ValueError.
    edits:
      - {file: ledger/money.py, old: "    if text.startswith", through: "[1:-1])\n"}
  - name: annotate-report
    kind: annotate
    part: report
    goal: Add type annotations to ledger/report.py so that it passes mypy --strict. Don't use Any.
    check: [mypy --strict ledger/report.py, python -m pytest -q]
    hidden_check: [mypy --strict ledger/report.py, "! grep -Ew 'Any|type: *ignore|mypy' ledger/report.py"]
    unannotated: [ledger/report.py]
    edits:
      - {file: ledger/report.py, old: "owed: dict[str, int] =", new: owed =}
  - name: extract-percent
    kind: refactor
    part: tune
    goal: >-
      The same rounding expression appears three times in ledger/invoice.py. Pull it out into
      percent_of(cents, percent) in ledger/money.py and use that everywhere.
    hidden_check: ["! grep quantize ledger/invoice.py", grep -q percent_of ledger/invoice.py]
    edits:
      - {file: ledger/money.py, old: def percent_of, through: "ROUND_HALF_UP))\n\n\n"}
      - {file: ledger/money.py, old: "from decimal import ROUND_HALF_UP, Decimal\n"}
      - {file: ledger/invoice.py, old: "import Decimal\n", through: percent_of, new: "import ROUND_HALF_UP, Decimal"}
      - file: ledger/invoice.py
        old: return percent_of(self.subtotal(), self.discount_percent)
        new: |-
          subtotal = self.subtotal()
                  return int((subtotal * self.discount_percent / 100).quantize(Decimal(1), ROUND_HALF_UP))
      - file: ledger/invoice.py
        old: percent_of(taxable, self.discount_percent)
        new: int((taxable * self.discount_percent / 100).quantize(Decimal(1), ROUND_HALF_UP))
      - file: ledger/invoice.py
        old: percent_of(taxable, self.tax_percent)
        new: int((taxable * self.tax_percent / 100).quantize(Decimal(1), ROUND_HALF_UP))
  - name: test-aging
    kind: tests
    part: tune
    goal: ledger/aging.py has no tests. Write tests/test_aging.py, covering the first and last day of each bucket.
    check: [python -m pytest -q tests/test_aging.py]
    absent: [tests/test_aging.py]
    must_catch:
      - {file: ledger/aging.py, old: "<= 0", new: "< 0"}
      - {file: ledger/aging.py, old: "<= 30", new: "< 30"}
      - {file: ledger/aging.py, old: "<= 60", new: "<= 61"}
