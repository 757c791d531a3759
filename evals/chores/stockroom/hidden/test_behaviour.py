import pytest

from stockroom.inventory import Inventory, Item, OutOfStock
from stockroom.orders import accept_return, place_order


@pytest.fixture
def inventory():
    inventory = Inventory()
    inventory.items = {"NUT": Item(5, 1, 4), "BOLT": Item(1, 0, 3), "PIN": Item(9, 0, 3)}
    return inventory


@pytest.mark.parametrize("lines", [[("NUT", 3), ("NUT", 2)], [("NUT", 1), ("UNKNOWN", 1)]])
def test_all_or_nothing(inventory, lines):
    with pytest.raises(OutOfStock):
        place_order(inventory, lines)
    assert inventory.items["NUT"] == Item(5, 1, 4)


def test_repeated_lines_add_up(inventory):
    place_order(inventory, [("NUT", 3), ("NUT", 1)])
    assert inventory.items["NUT"].reserved == 5


def test_shipping_uses_up_the_reservation(inventory):
    with pytest.raises(ValueError):
        inventory.ship("NUT", 2)
    inventory.ship("NUT", 1)
    assert inventory.items["NUT"] == Item(4, 0, 4)


def test_reorder(inventory):
    assert inventory.to_reorder() == ["BOLT", "NUT"]


def test_returns(inventory):
    accept_return(inventory, [("PIN", 2)])
    assert inventory.available("PIN") == 11


def test_add_stock_still_warns(inventory):
    with pytest.deprecated_call():
        inventory.add_stock(1, "PIN")
