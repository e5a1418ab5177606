import os
import signal
from contextlib import ExitStack

import buckets
import databases
import pytest
import servers
from google_server import GoogleServer
from landing import CLOUD_SETTINGS, Landing
from proxy import Proxy

# Set before any reader is used, and inherited by every process that a test starts.
os.environ.update(CLOUD_SETTINGS)
# A shell starts a background job with Ctrl-C ignored, which its children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def at(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Landing(tmp_path)


@pytest.fixture(scope="session")
def new_bucket(tmp_path_factory):
    """Makes a bucket on the named server, which is started when it is first needed."""
    started = {}
    with ExitStack() as stack:

        def make(server):
            if server not in started:
                starting = (
                    GoogleServer() if server == "google" else getattr(servers, server)(tmp_path_factory.mktemp(server))
                )
                started[server] = stack.enter_context(starting)
            if server == "google":
                return buckets.Gcs(started[server])
            return buckets.Azure(*started[server][:2]) if server == "azurite" else buckets.S3(*started[server])

        yield make


@pytest.fixture
def cloud(request, new_bucket, tmp_path, monkeypatch):
    """As `at`, in a bucket on MinIO or on the server that the test's parameter names."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    bucket = new_bucket(getattr(request, "param", "minio"))
    with Proxy(bucket.upstream) as proxy:
        for name, value in bucket.environment(proxy.url).items():
            monkeypatch.setenv(name, value)
        yield buckets.CloudLanding(tmp_path, bucket, proxy)


@pytest.fixture(scope="session")
def database_server(tmp_path_factory):
    """Gives the named server, which is started when it is first needed."""
    started = {}
    with ExitStack() as stack:

        def server(name):
            if name not in started:
                started[name] = stack.enter_context(databases.SERVERS[name](tmp_path_factory.mktemp(name)))
            return started[name]

        yield server


@pytest.fixture
def db(request, database_server, monkeypatch):
    """An empty database in PostgreSQL, or on the server that the test's parameter names."""
    for variable in ("PGPASSWORD", "MYSQL_PWD"):
        monkeypatch.setenv(variable, databases.PASSWORD)
    return database_server(getattr(request, "param", "postgres")).new_database()
