from datetime import date

from ledger.aging import age_bucket
from ledger.invoice import Invoice
from ledger.money import format_amount


def owed_by_customer(invoices: list[Invoice]) -> dict[str, int]:
    owed: dict[str, int] = {}
    for invoice in invoices:
        if not invoice.paid:
            owed[invoice.customer] = owed.get(invoice.customer, 0) + invoice.total()
    return owed


def largest_debtor(invoices: list[Invoice]) -> str | None:
    owed = owed_by_customer(invoices)
    if not owed:
        return None
    return max(owed, key=lambda customer: owed[customer])


def reminder(invoice: Invoice, today: date) -> str:
    bucket = age_bucket((today - invoice.due).days)
    return f"{invoice.customer} owes {format_amount(invoice.total())} ({bucket})"
