from shop import cheapest, total


def test_total():
    assert total([2, 3, 5]) == 10
    assert total([4]) == 4
    assert total([]) == 0


def test_cheapest():
    assert cheapest([7, 3, 9]) == 3
    assert cheapest([8, 6]) == 6
