"""Invoices for a small business. Amounts are whole cents."""
