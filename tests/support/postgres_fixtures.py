import os

import pytest


@pytest.fixture(scope="session")
def cluster():
    from tests.support.postgres import Cluster, find_programs

    if not find_programs() and not os.environ.get("CI"):
        pytest.skip("PostgreSQL is not installed: scripts/test gets it")
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def database_url(cluster):
    url = cluster.new_database()
    yield url
    cluster.sql(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")  # quicker now, before its files reach the disk
