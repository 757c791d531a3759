from ledger.aging import age_bucket


def test_each_bucket_begins_and_ends_where_it_says():
    assert [age_bucket(days) for days in (-5, 0)] == ["current"] * 2
    assert [age_bucket(days) for days in (1, 30)] == ["1-30"] * 2
    assert [age_bucket(days) for days in (31, 60)] == ["31-60"] * 2
    assert age_bucket(61) == "over 60"
