from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from ledger.money import percent_of


@dataclass
class Line:
    description: str
    unit_price: int
    quantity: int = 1
    taxable: bool = True

    def total(self) -> int:
        return self.unit_price * self.quantity


@dataclass
class Invoice:
    customer: str
    due: date
    lines: list[Line] = field(default_factory=list)
    discount_percent: Decimal = Decimal(0)
    tax_percent: Decimal = Decimal(0)
    paid: bool = False

    def subtotal(self) -> int:
        return sum(line.total() for line in self.lines)

    def discount(self) -> int:
        return percent_of(self.subtotal(), self.discount_percent)

    def tax(self) -> int:
        """Tax is due on the taxable lines, after their discount."""
        taxable = sum(line.total() for line in self.lines if line.taxable)
        taxable -= percent_of(taxable, self.discount_percent)
        return percent_of(taxable, self.tax_percent)

    def total(self) -> int:
        return self.subtotal() - self.discount() + self.tax()
