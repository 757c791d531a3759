"""Stock levels and orders for a small warehouse."""
