from collections import Counter

from stockroom.inventory import Inventory, OutOfStock


def place_order(inventory: Inventory, lines: list[tuple[str, int]]) -> None:
    """Reserve every line, or raise OutOfStock and reserve nothing. A SKU may be on several."""
    wanted: Counter[str] = Counter()
    for sku, quantity in lines:
        wanted[sku] += quantity
    for sku, quantity in wanted.items():
        if quantity > inventory.available(sku):
            raise OutOfStock(sku)
    for sku, quantity in lines:
        inventory.reserve(sku, quantity)


def accept_return(inventory: Inventory, lines: list[tuple[str, int]]) -> None:
    for sku, quantity in lines:
        inventory.receive(sku, quantity=quantity)
