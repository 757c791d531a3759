def age_bucket(days_late: int) -> str:
    """The column of an aging report: "current" (not late), "1-30", "31-60" or "over 60"."""
    if days_late <= 0:
        return "current"
    if days_late <= 30:
        return "1-30"
    if days_late <= 60:
        return "31-60"
    return "over 60"
