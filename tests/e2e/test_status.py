"""What `status` says of a result's fate."""

from tests.support.night import FIX


def test_a_discarded_result_is_not_listed_as_merely_verified(night):
    night.plan(replies=[FIX]).run()
    assert "(" not in night("status")
    night("discard", "fix")
    assert "verified  (discarded) " in night("status")
    assert night.json("status")[0]["label"] == "discarded"
