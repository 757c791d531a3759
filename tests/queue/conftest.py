from tests.support.homes import home

__all__ = ["home"]
