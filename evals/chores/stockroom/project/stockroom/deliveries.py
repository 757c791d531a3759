import csv
import io

from stockroom.inventory import Inventory


def read_delivery(text: str) -> list[tuple[str, int]]:
    """Read a supplier's CSV, which has the columns sku and quantity."""
    return [(row["sku"].upper(), int(row["quantity"])) for row in csv.DictReader(io.StringIO(text))]


def book_delivery(inventory: Inventory, text: str) -> int:
    """Add a delivery to the stock and return the number of units."""
    lines = read_delivery(text)
    for sku, quantity in lines:
        inventory.receive(sku, quantity=quantity)
    return sum(quantity for _, quantity in lines)
