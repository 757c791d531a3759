from datetime import date
from decimal import Decimal

import pytest

from ledger import money, report
from ledger.invoice import Invoice, Line

DUE = date(2024, 3, 1)


def test_parse():
    texts = ["($1,200.5)", " (7) ", "0.05", "-$4"]
    assert [money.parse_amount(text) for text in texts] == [-120050, -700, 5, -400]
    for text in ["(12", "12)", "()", "", "1.234"]:
        with pytest.raises(ValueError):
            money.parse_amount(text)


def test_format():
    texts = [money.format_amount(cents) for cents in (-5, 0, -100, -123456, 7)]
    assert texts == ["-$0.05", "$0.00", "-$1.00", "-$1,234.56", "$0.07"]


def test_split():
    assert money.split_evenly(11, 4) == [3, 3, 3, 2]
    assert money.split_evenly(2, 3) == [1, 1, 0]
    assert money.split_evenly(9, 3) == [3, 3, 3]
    with pytest.raises(ValueError):
        money.split_evenly(5, 0)


def test_half_a_cent_rounds_up():
    assert money.percent_of(25, Decimal(10)) == 3
    assert Invoice("A", DUE, [Line("x", 25)], Decimal(10)).discount() == 3


def test_only_the_taxable_lines_discount_lowers_the_tax():
    lines = [Line("Widget", 10000), Line("Book", 5000, taxable=False)]
    invoice = Invoice("A", DUE, lines, Decimal(20), Decimal(10))
    assert (invoice.discount(), invoice.tax(), invoice.total()) == (3000, 800, 12800)


def test_largest_debtor():
    invoices = [Invoice(name, DUE, [Line("x", cents)]) for name, cents in [("A", 3), ("B", 4), ("A", 2)]]
    assert report.largest_debtor(invoices) == "A"
    assert report.largest_debtor([]) is None
