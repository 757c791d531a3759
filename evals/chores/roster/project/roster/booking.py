from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from roster.clock import format_time
from roster.intervals import Interval, gaps

OFFICE_HOURS = (9 * 60, 17 * 60)
HOLD = timedelta(minutes=15)


@dataclass
class Hold:
    slot: Interval
    made_at: datetime

    def expired(self) -> bool:
        return datetime.now(timezone.utc) - self.made_at > HOLD


def hold(slot: Interval) -> Hold:
    return Hold(slot, datetime.now(timezone.utc))


def restore_hold(slot: Interval, timestamp: float) -> Hold:
    return Hold(slot, datetime.fromtimestamp(timestamp, timezone.utc))


def first_slot(calendars: list[list[Interval]], length: int) -> str | None:
    """The earliest time in office hours at which everyone is free for `length` minutes."""
    busy = [meeting for calendar in calendars for meeting in calendar]
    for start, end in gaps(busy, OFFICE_HOURS):
        if end - start >= length:
            return format_time(start)
    return None
