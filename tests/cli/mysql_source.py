"""Fixtures for the tests of MySQL and MariaDB."""

from contextlib import ExitStack, contextmanager

import databases
import pytest
from synced import Synced
from watcher import eventually, following

# No GTIDs, and cascades that are not logged.
AS_MYSQL_8 = ["--gtid-mode=OFF", "--enforce-gtid-consistency=OFF", "--innodb-native-foreign-keys=ON"]


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    """Gives the named server. Its zone is neither UTC nor its sessions'."""
    started = {}
    with ExitStack() as stack:

        def server(name):
            if name not in started:
                settings = AS_MYSQL_8 if name == "mysql" else []
                made = databases.SERVERS[name](tmp_path_factory.mktemp(name), "--default-time-zone=+05:30", *settings)
                with pytest.MonkeyPatch.context() as patch:
                    patch.setenv("TZ", "EAST-8")
                    started[name] = stack.enter_context(made)
            return started[name]

        yield server


@pytest.fixture(params=["mysql", "mariadb"])
def my(request, database_server, own_server, at, monkeypatch):
    """The table `t` of a new database, synced with --mode cdc."""
    for variable in ("PGPASSWORD", "MYSQL_PWD"):
        monkeypatch.setenv(variable, databases.PASSWORD)
    name = request.param.removeprefix("own ")
    server = database_server(name) if name == request.param else own_server(name)
    return Captured(at, server.new_database(), "--mode", "cdc")


def on(*servers, long=()):
    """Runs a test on these servers. One that restarts or reconfigures its server asks for "own mariadb"."""
    slow = [pytest.param(server, marks=pytest.mark.long) for server in long]
    return pytest.mark.parametrize("my", [*servers, *slow], indirect=True)


on_own = on("own mariadb", long=["own mysql"])


class Captured(Synced):
    @property
    def is_mariadb(self):
        return self.db.server.scheme == "mariadb"

    def run(self, *statements):
        return self.db.execute(*statements)

    def begin(self, *statements, columns="id int PRIMARY KEY, n int", options=""):
        """Makes the table with two rows, runs the statements, and takes the snapshot."""
        self.log_start = self.run("SHOW BINARY LOGS")[-1][:2]
        self.run(f"CREATE TABLE t ({columns}) {options}", "INSERT INTO t (id, n) VALUES (1, 10), (2, 20)", *statements)
        self.converges("id", "n")

    def follows(self, *statements, columns=("id", "n"), rereads=""):
        """After the statements the table must equal the source: by the log alone, or by a scan for the given reason."""
        self.run(*statements)
        self.converges(*columns)
        assert ("reading all of" in self.at.stderr) == bool(rereads), self.at.stderr
        assert rereads in self.at.stderr

    def follow(self):
        return following(self.at, "sync", self.url, self.at.table, *self.flags, "--follow", "--trigger", "50ms")

    def comes_to_equal(self, watcher):
        wanted = self.source_rows("id", "n")
        eventually(lambda: watcher.process.poll() is not None or (self.commits() and self.rows("id", "n") == wanted))
        assert self.rows("id", "n") == wanted, watcher.said()

    @contextmanager
    def setting(self, name, value):
        ((before,),) = self.run(f"SELECT @@global.{name}")
        self.run((f"SET GLOBAL {name} = %s", [value]))
        try:
            yield
        finally:
            self.run((f"SET GLOBAL {name} = %s", [before]))

    def user(self, *grants):
        """Makes a user with these rights, as whom later syncs connect."""
        name = f"user_{self.db.name}"
        self.run(f"CREATE USER IF NOT EXISTS {name}@'127.0.0.1' IDENTIFIED BY '{databases.PASSWORD}'")
        self.run("DO 0", *(f"GRANT {grant} TO {name}@'127.0.0.1'" for grant in grants))
        self.url = self.db.url.replace(databases.USER, name)

    def log_file(self):
        return self.run("SHOW BINARY LOGS")[-1][0]

    def logged(self):
        """The events in the present file since `begin`, as text."""
        file = self.log_file()
        start = self.log_start[1] if file == self.log_start[0] else 4
        return str(self.run(f"SHOW BINLOG EVENTS IN '{file}' FROM {start}"))

    def purge(self):
        """MariaDB keeps a file until a checkpoint has passed it."""
        self.run("FLUSH BINARY LOGS")
        eventually(lambda: len(self.run(f"PURGE BINARY LOGS TO '{self.log_file()}'", "SHOW BINARY LOGS")) == 1)

    def reset_log(self):
        self.run("RESET MASTER" if self.is_mariadb else "RESET BINARY LOGS AND GTIDS")
