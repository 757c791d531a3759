import pytest

from roster.clock import format_time, parse_time


@pytest.mark.parametrize(("text", "minutes"), [("00:00", 0), ("09:05", 545), ("23:59", 1439)])
def test_round_trip(text, minutes):
    assert parse_time(text) == minutes
    assert format_time(minutes) == text


@pytest.mark.parametrize("text", ["24:00", "10:60"])
def test_out_of_range(text):
    with pytest.raises(ValueError):
        parse_time(text)
