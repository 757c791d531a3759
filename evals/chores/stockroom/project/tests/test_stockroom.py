import pytest

from stockroom.deliveries import book_delivery
from stockroom.inventory import Inventory, OutOfStock
from stockroom.orders import place_order


@pytest.fixture
def inventory():
    inventory = Inventory()
    inventory.receive("BOLT", quantity=10)
    inventory.receive("NUT", quantity=2)
    return inventory


def test_an_order_reserves_stock(inventory):
    place_order(inventory, [("BOLT", 4)])
    assert inventory.available("BOLT") == 6


def test_a_refused_order_reserves_nothing(inventory):
    with pytest.raises(OutOfStock):
        place_order(inventory, [("BOLT", 4), ("NUT", 3)])
    assert inventory.available("BOLT") == 10


def test_shipping(inventory):
    inventory.reserve("BOLT", 4)
    inventory.ship("BOLT", 4)
    assert inventory.items["BOLT"].on_hand == 6


def test_reorder_at_the_level(inventory):
    inventory.items["NUT"].reorder_at = 2
    assert inventory.to_reorder() == ["NUT"]


def test_delivery(inventory):
    assert book_delivery(inventory, "sku,quantity\nnut,5\nwasher,1\n") == 6
    assert inventory.available("NUT") == 7
