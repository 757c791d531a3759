"""The ways to put a task to a model, cheapest first, and which one each try takes."""

from dataclasses import dataclass

from runner.agent.locate import Locator, Place
from runner.agent.speaker import Speaker
from runner.core.secrets import MASK
from runner.core.steps import Approach

LONGEST_FUNCTION = 120  # lines
LONGEST_FILE = 80
MOST_PLACES = 3
CLEAR_FAVOURITE = 2  # tries for the first place, for each one that another place gets


@dataclass(frozen=True)
class Plan:
    approach: Approach
    why: str
    path: str = ""
    place: Place | None = None


def choose(locator: Locator, speaker: Speaker, tries_before: int) -> Plan:
    plans = _plans_for_small(locator) if speaker.is_small else _plans_for_capable(locator)
    return plans[tries_before % len(plans)] if speaker.is_small else plans[min(tries_before, len(plans) - 1)]


def _plans_for_capable(locator: Locator) -> list[Plan]:
    """One cheap try where a red check can judge it; the tools come in as soon as it fails."""
    explore = Plan("explore", "the model can use tools")
    if locator.baseline.red and len(locator.given_files) <= 1 and (places := _usable_places(locator)):
        return [_function(places[0]), explore]
    return [explore]


def _plans_for_small(locator: Locator) -> list[Plan]:
    if places := _usable_places(locator):
        first, *others = map(_function, places)
        return [first, *others, first]
    for path in filter(locator.is_source, locator.files[:1]):
        text = locator.desk.text_or_none(path)
        if text is not None and text.count("\n") <= LONGEST_FILE and MASK not in text:
            return [Plan("file", f"{locator.desk.label(path)} is short, and no one function stands out", path)]
    return [Plan("explore", "no one function or short file stands out")]


def _function(place: Place) -> Plan:
    return Plan("function", f"the evidence points to {place.symbol.qualified}", place.path, place)


def _usable_places(locator: Locator) -> list[Place]:
    def usable(place: Place) -> bool:
        lines = (locator.desk.text_or_none(place.path) or "").split("\n")[place.symbol.start - 1 : place.symbol.end]
        return len(lines) <= LONGEST_FUNCTION and not any(MASK in line for line in lines)

    return [place for place in locator.places[:MOST_PLACES] if usable(place)]
