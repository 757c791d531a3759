check: python -m pytest -q
hidden_check: python -m pytest -q -W error::DeprecationWarning tests hidden/test_behaviour.py
protected: [tests/, pyproject.toml]
tasks:
  - name: reorder-level
    kind: fix
    part: report
    goal: Items that are exactly at their reorder level don't show up in to_reorder.
    edits:
      - {file: stockroom/inventory.py, old: "available <= item", new: "available < item"}
  - name: partial-orders
    kind: fix
    part: tune
    goal: When an order is refused for lack of stock, its earlier lines stay reserved for ever. Fix place_order.
    edits:
      - {file: stockroom/orders.py, old: "    wanted: Counter", through: "raise OutOfStock(sku)\n"}
      - {file: stockroom/orders.py, old: "from collections import Counter\n\n"}
      - {file: stockroom/orders.py, old: ", OutOfStock\n", new: "\n"}
  - name: ship
    kind: feature
    part: report
    goal: >-
      Add Inventory.ship(sku, quantity). It lowers both the reserved and the on-hand count, and raises ValueError,
      changing nothing, if less than that is reserved.
    edits:
      - {file: stockroom/inventory.py, old: "    def ship", through: "on_hand -= quantity\n\n"}
  - name: add-stock
    kind: deprecation
    part: tune
    goal: >-
      We still call our own deprecated Inventory.add_stock in a few places. Switch them all to receive, but keep
      add_stock and its warning for outside users.
    check: ["python -m pytest -q -W error::DeprecationWarning"]
    edits:
      - {file: stockroom/orders.py, old: "receive(sku, quantity=quantity)", new: "add_stock(quantity, sku)"}
      - {file: stockroom/deliveries.py, old: "receive(sku, quantity=quantity)", new: "add_stock(quantity, sku)"}
  - name: annotate-deliveries
    kind: annotate
    part: tune
    goal: Annotate the two functions in stockroom/deliveries.py with precise types (no Any).
    check: [mypy --strict stockroom/deliveries.py, python -m pytest -q]
    hidden_check: [mypy --strict stockroom/deliveries.py, "! grep -Ew 'Any|type: *ignore|mypy' stockroom/deliveries.py"]
    unannotated: [stockroom/deliveries.py]
  - name: test-packing
    kind: tests
    part: report
    goal: >-
      Write tests/test_packing.py for boxes_needed: an exact fit, a partly filled box, and the error for a box size of 0.
    check: [python -m pytest -q tests/test_packing.py]
    absent: [tests/test_packing.py]
    must_catch:
      - {file: stockroom/packing.py, old: "per_box <= 0", new: "per_box < 0"}
      - {file: stockroom/packing.py, old: " if rest else full"}
      - {file: stockroom/packing.py, old: "full + 1 if rest else "}
