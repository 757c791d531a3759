from tests.e2e.conftest import night
from tests.support.homes import home

__all__ = ["home", "night"]
