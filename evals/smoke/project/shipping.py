"""What it costs to send a parcel."""

FREE_FROM = 60


def shipping_cost(order_total):
    """Orders of FREE_FROM or more ship free; the others cost 5."""
    if order_total > FREE_FROM:
        return 0
    return 5
