def boxes_needed(units: int, per_box: int) -> int:
    """A partly filled box counts as a box. Raises ValueError unless per_box is positive."""
    if per_box <= 0:
        raise ValueError("per_box must be positive")
    full, rest = divmod(units, per_box)
    return full + 1 if rest else full
