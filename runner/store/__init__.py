"""The database."""

from runner.store.drivers import only_the_one_in_use

with only_the_one_in_use():
    import peewee  # noqa: F401
