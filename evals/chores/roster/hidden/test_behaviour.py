from datetime import date, timedelta

from roster import booking, intervals, workdays


def test_merge():
    assert intervals.merge([(1, 10), (2, 3), (4, 12), (14, 15)]) == [(1, 12), (14, 15)]
    assert intervals.merge([]) == []


def test_gaps_stay_inside_the_day():
    assert intervals.gaps([(0, 2), (12, 13), (25, 30), (40, 50)], (10, 20)) == [(10, 12), (13, 20)]
    assert intervals.gaps([(5, 25)], (10, 20)) == []


def test_no_slot_after_the_office_closes():
    assert booking.first_slot([[(540, 1010), (1100, 1200)]], 30) is None


def test_workdays():
    monday, friday = date(2024, 5, 6), date(2024, 5, 3)
    assert workdays.add_workdays(monday, -1) == friday
    assert workdays.add_workdays(monday, -2, [friday]) == date(2024, 5, 1)
    assert workdays.add_workdays(friday, 1, [monday]) == date(2024, 5, 7)
    assert workdays.add_workdays(monday, 0) == monday


def test_holds_are_in_utc():
    restored = booking.restore_hold((1, 2), 0)
    assert restored.expired()
    assert restored.made_at.utcoffset() == booking.hold((1, 2)).made_at.utcoffset() == timedelta(0)
