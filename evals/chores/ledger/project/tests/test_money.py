from decimal import Decimal

import pytest

from ledger import money


def test_parse_amount():
    assert money.parse_amount("$1,234.50") == 123450
    assert money.parse_amount("-3.5") == -350


def test_parse_accounting_negative():
    assert money.parse_amount("(12.00)") == -1200


def test_parse_rejects_words():
    with pytest.raises(ValueError):
        money.parse_amount("twelve")


def test_format_amount():
    assert money.format_amount(123405) == "$1,234.05"


def test_format_refund():
    assert money.format_amount(-250) == "-$2.50"


def test_percent_of():
    assert money.percent_of(1000, Decimal("7.5")) == 75


def test_split_loses_nothing():
    assert money.split_evenly(100, 3) == [34, 33, 33]
