# Chores for the built-in jobs, by project of ../chores. No hidden check runs a program of runner's.
stockroom:
  - name: rename-error
    kind: rename
    part: tune
    goal: Rename the class NoStock, defined in stockroom/inventory.py, to OutOfStock everywhere, tests included.
    job: {uses: rename, with: {file: stockroom/inventory.py, from: NoStock, to: OutOfStock}}
    hidden_check: ["! grep -rwI NoStock stockroom"]
    formerly: {OutOfStock: NoStock}
  - name: move-inventory
    kind: move
    part: tune
    goal: Move the module stockroom/stock.py to stockroom/inventory.py and update every import, tests included.
    job: {uses: move, with: {file: stockroom/stock.py, to: stockroom/inventory.py}}
    hidden_check: ["test ! -e stockroom/stock.py"]
    formerly: {stockroom.inventory: stockroom.stock, stockroom/inventory.py: stockroom/stock.py}
  - name: replace-add-stock
    kind: replace
    part: tune
    goal: >-
      In the stockroom package, replace every call inventory.add_stock(Q, S) with inventory.receive(S, quantity=Q).
      Keep the method add_stock itself.
    job:
      uses: replace
      with:
        language: python
        pattern: inventory.add_stock($Q, $S)
        rewrite: inventory.receive($S, quantity=$Q)
        path: stockroom
    hidden_check: ["! grep -rFI .add_stock stockroom"]
    edits:
      - {file: stockroom/orders.py, old: "receive(sku, quantity=quantity)", new: "add_stock(quantity, sku)"}
      - {file: stockroom/deliveries.py, old: "receive(sku, quantity=quantity)", new: "add_stock(quantity, sku)"}
  - name: lint-orders
    kind: lint
    part: tune
    goal: Fix what ruff reports in stockroom/orders.py, without noqa comments or a change in what the code does.
    job: {uses: fix-lint, with: {path: stockroom/orders.py}}
    hidden_check: [ruff check --ignore-noqa --config pyproject.toml stockroom]
    edits:
      - {file: stockroom/orders.py, old: "import Counter\n", new: "import Counter, defaultdict\n"}
      - {file: stockroom/orders.py, old: "Inventory, OutOfStock", new: "Inventory, Item, OutOfStock"}
  - name: type-deliveries
    kind: annotate
    part: tune
    goal: Annotate the signatures in stockroom/deliveries.py with precise types (no Any). Change nothing else.
    job: {uses: annotate, with: {path: stockroom/deliveries.py}}
    check: [mypy --strict stockroom/deliveries.py, python -m pytest -q]
    hidden_check: [mypy --strict stockroom/deliveries.py, "! grep -Ew 'Any|type: *ignore|mypy' stockroom/deliveries.py"]
    unannotated: [stockroom/deliveries.py]
  - name: document-deliveries
    kind: docstrings
    part: tune
    goal: Add a one-line docstring to each function in stockroom/deliveries.py that lacks one. Change nothing else.
    job: {uses: docstrings, with: {path: stockroom/deliveries.py}}
    hidden_check: ["ruff check --isolated --ignore-noqa --select D103,D419 stockroom/deliveries.py"]
    edits:
      - {file: stockroom/deliveries.py, old: '    """Read a', through: "\n"}
      - {file: stockroom/deliveries.py, old: '    """Add a', through: "\n"}

ledger:
  - name: rename-formatter
    kind: rename
    part: report
    goal: Rename the function fmt_amt, defined in ledger/money.py, to format_amount everywhere, tests included.
    job: {uses: rename, with: {file: ledger/money.py, from: fmt_amt, to: format_amount}}
    hidden_check: ["! grep -rwI fmt_amt ledger"]
    formerly: {format_amount: fmt_amt}
  - name: move-aging
    kind: move
    part: report
    goal: Move the module ledger/buckets.py to ledger/aging.py and update every import, tests included.
    job: {uses: move, with: {file: ledger/buckets.py, to: ledger/aging.py}}
    hidden_check: ["test ! -e ledger/buckets.py"]
    formerly: {ledger.aging: ledger.buckets, ledger/aging.py: ledger/buckets.py}
  - name: lint-report
    kind: lint
    part: report
    goal: Fix what ruff reports in ledger/report.py, without noqa comments or a change in what the code does.
    job: {uses: fix-lint, with: {path: ledger/report.py}}
    hidden_check: [ruff check --ignore-noqa --config pyproject.toml ledger]
    edits:
      - {file: ledger/report.py, old: "import date\n", new: "import date, timedelta\n"}
      - {file: ledger/report.py, old: not invoice.paid, new: invoice.paid == False}
  - name: document-money
    kind: docstrings
    part: report
    goal: Add a one-line docstring to each function in ledger/money.py that lacks one. Change nothing else.
    job: {uses: docstrings, with: {path: ledger/money.py}}
    hidden_check: ["ruff check --isolated --ignore-noqa --select D103,D419 ledger/money.py"]
    edits:
      - {file: ledger/money.py, old: '    """Write cents', through: "\n"}
      - {file: ledger/money.py, old: '    """That share', through: "\n"}

logscan:
  - name: replace-warn
    kind: replace
    part: report
    goal: In the logscan package, replace every call of log.warn with log.warning, with the same arguments.
    job:
      uses: replace
      with: {language: python, pattern: log.warn($$$ARGS), rewrite: log.warning($$$ARGS), path: logscan}
    hidden_check: ["! grep -rwI warn logscan"]
    formerly: {log.warning: log.warn}
  - name: type-stats
    kind: annotate
    part: report
    goal: Annotate the signatures in logscan/stats.py with precise types (no Any). Change nothing else.
    job: {uses: annotate, with: {path: logscan/stats.py}}
    check: [mypy --strict logscan/stats.py, python -m pytest -q]
    hidden_check: [mypy --strict logscan/stats.py, "! grep -Ew 'Any|type: *ignore|mypy' logscan/stats.py"]
    unannotated: [logscan/stats.py]
