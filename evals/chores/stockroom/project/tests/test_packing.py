import pytest

from stockroom.packing import boxes_needed


def test_boxes_needed():
    assert [boxes_needed(units, 6) for units in (0, 1, 12, 13)] == [0, 1, 2, 3]


def test_empty_boxes_are_refused():
    with pytest.raises(ValueError):
        boxes_needed(5, 0)
