from datetime import date

from roster import booking, intervals, workdays


def test_merge():
    assert intervals.merge([(5, 8), (1, 3), (2, 5)]) == [(1, 8)]


def test_merge_of_a_meeting_inside_another():
    assert intervals.merge([(1, 10), (2, 3)]) == [(1, 10)]


def test_first_slot():
    assert booking.first_slot([[(540, 600)], [(615, 660)]], 30) == "11:00"


def test_no_slot_before_the_office_opens():
    assert booking.first_slot([[(420, 480)]], 30) == "09:00"


def test_a_new_hold_has_not_expired():
    assert not booking.hold((540, 570)).expired()


def test_add_workdays_skips_the_weekend():
    assert workdays.add_workdays(date(2024, 5, 3), 1) == date(2024, 5, 6)


def test_add_workdays_backwards():
    assert workdays.add_workdays(date(2024, 5, 8), -1) == date(2024, 5, 7)
