from datetime import date
from decimal import Decimal

from ledger.invoice import Invoice, Line
from ledger.report import owed_by_customer, reminder

DUE = date(2024, 3, 1)


def test_total_with_tax():
    invoice = Invoice("Acme", DUE, [Line("Widget", 500, 2)], tax_percent=Decimal(10))
    assert invoice.total() == 1100


def test_total_with_discount_and_tax():
    invoice = Invoice("Acme", DUE, [Line("Widget", 10000)], Decimal(20), Decimal(10))
    assert invoice.total() == 8800


def test_paid_invoices_are_not_owed():
    lines = [Line("Widget", 100)]
    invoices = [Invoice("Acme", DUE, lines), Invoice("Acme", DUE, lines, paid=True)]
    assert owed_by_customer(invoices) == {"Acme": 100}


def test_reminder():
    invoice = Invoice("Acme", DUE, [Line("Widget", 100)])
    assert reminder(invoice, date(2024, 3, 11)) == "Acme owes $1.00 (1-30)"
