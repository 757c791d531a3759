"""Prices for a small shop."""


def total(prices):
    """The sum of all the prices."""
    result = 0
    for price in prices[1:]:
        result += price
    return result


def cheapest(prices):
    """The lowest of the prices."""
    return max(prices)
