"""One process that reaches a bucket under several identities."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import freshet
import pytest
from servers import ACCESS_KEY, SECRET_KEY

pytestmark = pytest.mark.parametrize("cloud", ["minio"], indirect=True)


def load_as(cloud, secret, table=0):
    """The rows written, or None if the credentials were refused."""
    keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": secret}
    endpoint = cloud.bucket.environment(cloud.bucket.upstream)["AWS_ENDPOINT_URL"]
    try:
        return freshet.load(cloud.source, f"{cloud.table}{table}", endpoint=endpoint, storage_options=keys).rows_written
    except freshet.Error as error:
        if "credentials are wrong" not in str(error):
            raise
        return None


def test_calls_at_once_keep_their_own_credentials(cloud):
    for number in range(30):
        cloud.put(f"{number}.json", f'{{"id": {number}}}\n')
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(load_as, [cloud] * 6, [SECRET_KEY, "wrong"] * 3, range(6))) == [30, None] * 3


def test_earlier_credentials_leave_no_connections_open(cloud):
    load_as(cloud, "wrong")
    before = len(os.listdir("/proc/self/fd"))
    assert [load_as(cloud, f"wrong{number}") for number in range(20)] == [None] * 20
    assert len(os.listdir("/proc/self/fd")) < before + 10


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_forked_child_loads_after_its_parent(cloud):
    def load(table):
        assert load_as(cloud, SECRET_KEY, table) == 1

    cloud.put("a.json", '{"id": 1}\n')
    load(0)
    child = multiprocessing.get_context("fork").Process(target=load, args=[1], daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
