import warnings
from dataclasses import dataclass


class OutOfStock(Exception):
    pass


@dataclass
class Item:
    on_hand: int = 0
    reserved: int = 0
    reorder_at: int = 0

    @property
    def available(self) -> int:
        return self.on_hand - self.reserved


class Inventory:
    def __init__(self) -> None:
        self.items: dict[str, Item] = {}

    def receive(self, sku: str, *, quantity: int) -> None:
        self.items.setdefault(sku, Item()).on_hand += quantity

    def add_stock(self, quantity: int, sku: str) -> None:
        warnings.warn("add_stock is deprecated, use receive", DeprecationWarning, stacklevel=2)
        self.receive(sku, quantity=quantity)

    def available(self, sku: str) -> int:
        return self.items[sku].available if sku in self.items else 0

    def reserve(self, sku: str, quantity: int) -> None:
        if quantity > self.available(sku):
            raise OutOfStock(sku)
        self.items[sku].reserved += quantity

    def ship(self, sku: str, quantity: int) -> None:
        """Send out reserved stock."""
        item = self.items[sku]
        if quantity > item.reserved:
            raise ValueError(f"only {item.reserved} of {sku} reserved")
        item.reserved -= quantity
        item.on_hand -= quantity

    def to_reorder(self) -> list[str]:
        """SKUs, sorted, whose available stock is at or below their reorder level."""
        return sorted(sku for sku, item in self.items.items() if item.available <= item.reorder_at)
