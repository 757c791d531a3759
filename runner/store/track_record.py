"""Each model's latest tries. Older ones are forgotten, so an approach that fell behind is in time tried again."""

from collections.abc import Iterable

from runner.core.track_record import TrackRecord, Try
from runner.store.tables import Tried, database

REMEMBERED = 500


def of(model: str) -> TrackRecord:
    return TrackRecord(Try(row.approach, row.won, row.seconds) for row in Tried.select().where(Tried.model == model))


def add(model: str, tries: Iterable[Try]) -> None:
    with database.atomic():
        for one in tries:
            Tried.create(model=model, approach=one.approach, won=one.won, seconds=one.seconds)
        latest = Tried.select(Tried.id).where(Tried.model == model).order_by(Tried.id.desc()).limit(REMEMBERED)
        Tried.delete().where(Tried.model == model, Tried.id.not_in(latest)).execute()
