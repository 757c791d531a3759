"""How each approach has done with one model, in this user's own queue."""

from collections.abc import Iterable
from dataclasses import dataclass

LEAST_SECONDS = 120  # spent on an approach, before its results count for anything
LEAST_WINS = 3
CLEARLY = 1.5  # times the rate: the usual order stands until the evidence is clear


@dataclass(frozen=True)
class Try:
    approach: str
    won: bool
    seconds: float


class TrackRecord:
    def __init__(self, tries: Iterable[Try] = ()) -> None:
        self._tries = list(tries)

    def reason_to_prefer(self, challenger: str, usual: str) -> str | None:
        """Why `challenger` should go before `usual`, if it verifies clearly more in the same time."""
        (wins, seconds), (usual_wins, usual_seconds) = self._totals(challenger), self._totals(usual)
        if wins < LEAST_WINS or usual_seconds < LEAST_SECONDS or wins * usual_seconds <= CLEARLY * usual_wins * seconds:
            return None
        return (
            f"in this queue it verified {wins} in {seconds:.0f} s with this model, "
            f"and {usual} {usual_wins} in {usual_seconds:.0f} s"
        )

    def _totals(self, approach: str) -> tuple[int, float]:
        tries = [one for one in self._tries if one.approach == approach]
        return sum(one.won for one in tries), sum(one.seconds for one in tries)
