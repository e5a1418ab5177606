"""Tables that are given as catalog.schema.table."""

import json
import subprocess

import pytest
from api_server import assert_untold, keep_private, self_signed
from item_api import ItemApi
from landing import LOOPBACK
from unity_server import ANN, BOB, UnityServer
from watcher import eventually, following, land

NAME = "main.sales.orders"
UNAVAILABLE = (503, {"error_code": "UNAVAILABLE", "message": "down"})
FORBIDDEN = (403, {"error_code": "PERMISSION_DENIED", "message": "not yours"})
EVENTS = "".join(json.dumps({"id": n, "ts": f"2024-01-01T00:0{n}:00Z"}) + "\n" for n in range(4))
WINDOWS = ("--time", "ts", "--watermark", "0", "--window", "2m", "--agg", "count(*) AS n", "--flush")


@pytest.fixture
def unity(at, monkeypatch):
    keep_private(at, monkeypatch)
    monkeypatch.chdir(at.root)
    with UnityServer() as server:
        monkeypatch.setenv("UNITY_CATALOG_URL", server.url)
        monkeypatch.setenv("UNITY_CATALOG_TOKEN", ANN)
        yield server


def load(at, *flags, name=NAME, status=0):
    return ([{}] + at.run("load", at.source, name, "--json", *flags, status=status))[-1]


def begin(at):
    at.put("a.json", '{"id":1}\n')
    load(at, "--location", at.table)


def grow(at, *flags, status=0):
    at.put("b.json", '{"id":2,"note":"x"}\n')
    return load(at, *flags, status=status)


def shown(at, name, column):
    return sorted(row[column] for row in at.run("show", name, "--json"))


def give_root(at, unity):
    unity.catalogs["main"]["storage_root"] = (at.root / "lake").as_uri()


def adorn(unity):
    entry = unity.tables[NAME]
    entry.update(comment="what was sold", properties={"team": "shop"})
    entry["columns"][0]["comment"] = "the key"
    unity.grants[entry["table_id"]] = {"bob": ["MODIFY", "SELECT"]}


def assert_grown_and_adorned(at, unity):
    assert list(unity.tables) == [NAME]
    entry = unity.tables[NAME]
    assert unity.columns(NAME) == {"id": "bigint", "note": "string"}
    assert (entry["comment"], entry["properties"], entry["owner"]) == ("what was sold", {"team": "shop"}, "ann")
    assert (entry["storage_location"], entry["columns"][0]["comment"]) == (at.table.as_uri(), "the key")
    assert unity.grants[entry["table_id"]] == {"bob": ["MODIFY", "SELECT"]}


@pytest.mark.parametrize("sets_columns", [False, True])
def test_every_type_is_registered_as_the_log_has_it(at, unity, sets_columns):
    unity.sets_columns = sets_columns
    at.table = at.root / "a b"
    at.put("a.json", '{"day":"2024-01-31","a":1}\n')
    load(at, "--location", at.table, "--partition-by", "day", "--schema", "a INT NOT NULL, day DATE")
    more = "b TINYINT, c SMALLINT, d FLOAT, e DECIMAL(9,2), f TIMESTAMP, g TIMESTAMP_NTZ, h BINARY, i BOOLEAN"
    at.run("sql", f"ALTER TABLE {NAME} ADD COLUMNS ({more}, j MAP<STRING, ARRAY<STRUCT<bigOne: DOUBLE>>> COMMENT 'é')")
    columns = unity.tables[NAME]["columns"]
    assert [json.loads(column["type_json"]) for column in columns] == json.loads(at.delta().schema().to_json())[
        "fields"
    ]
    assert unity.columns(NAME)["j"] == "map<string,array<struct<bigOne:double>>>"
    assert [column["name"] for column in columns if column.get("partition_index") == 0] == ["day"]
    before = unity.changes()
    assert load(at)["files_loaded"] == 0
    assert unity.changes() == before


@pytest.mark.parametrize("sets_columns", [False, True])
def test_new_columns_lose_nothing_of_the_entry(at, unity, sets_columns):
    unity.sets_columns = sets_columns
    begin(at)
    adorn(unity)
    grow(at, "--stop-on-new-columns", status=3)
    assert_grown_and_adorned(at, unity)
    assert ("DELETE" in unity.changes()) != sets_columns


@pytest.mark.parametrize("step", range(1, 8))
def test_a_kill_at_any_step_is_mended_from_any_machine(at, unity, monkeypatch, step):
    give_root(at, unity)
    begin(at)
    adorn(unity)
    at.put("b.json", '{"id":2,"note":"x"}\n')
    unity.requests.clear()
    started = []
    unity.after = lambda request: len(unity.changes()) == step and eventually(lambda: started)[0].kill()
    with subprocess.Popen(at.command("load", at.source, NAME)) as process:
        started.append(process)
    assert process.returncode < 0
    unity.after = lambda request: None
    monkeypatch.setenv("XDG_CACHE_HOME", str(at.root / "elsewhere"))
    assert shown(at, NAME, "id") == [1, 2]
    assert load(at)["files_loaded"] == 0
    assert_grown_and_adorned(at, unity)


def test_lost_replies_do_no_harm(at, unity):
    begin(at)
    adorn(unity)
    answered = set()

    def lose_the_first(request):
        key = request.method, request.path, request.body
        if request.method != "GET" and key not in answered:
            answered.add(key)
            return UNAVAILABLE
        return None

    unity.after = lose_the_first
    grow(at)
    assert_grown_and_adorned(at, unity)


@pytest.mark.parametrize("obstacle", ["owner", "overlap", "mask", "grants", "unread", "delete", "taken"])
def test_an_entry_stays_if_anything_would_be_lost(at, unity, monkeypatch, obstacle):
    begin(at)
    adorn(unity)
    unity.refuses_overlap = obstacle == "overlap"
    if obstacle == "owner":
        monkeypatch.setenv("UNITY_CATALOG_TOKEN", BOB)
    if obstacle == "mask":
        unity.tables[NAME]["columns"][0]["mask"] = {"function_name": "main.sales.hide"}
    if obstacle == "taken":
        unity.add(NAME + "__freshet", at.table.as_uri())
    refused = {"grants": ("PATCH", "freshet"), "delete": ("DELETE", "orders")}.get(obstacle, ("", ""))
    unity.before = lambda request: request.method == refused[0] and request.path.endswith(refused[1]) and FORBIDDEN
    if obstacle == "unread":
        unity.before = lambda request: "/permissions/" in request.path and (404, {"message": "User not found"})
    before = json.dumps(unity.tables)
    assert grow(at)["rows_written"] == 1
    assert "out of date" in at.stderr
    assert json.dumps(unity.tables) == before


def test_only_the_owner_finishes_a_replacement(at, unity, monkeypatch):
    begin(at)
    adorn(unity)
    unity.before = lambda request: request.method == "POST" and NAME not in unity.tables and FORBIDDEN
    grow(at, status=1)
    unity.before = lambda request: None
    monkeypatch.setenv("UNITY_CATALOG_TOKEN", BOB)
    load(at, status=1)
    assert "its owner ann" in at.stderr
    monkeypatch.setenv("UNITY_CATALOG_TOKEN", ANN)
    load(at)
    assert_grown_and_adorned(at, unity)


def test_a_name_that_is_dropped_while_it_is_copied_stays_dropped(at, unity):
    begin(at)
    adorn(unity)
    unity.after = lambda request: request.method == "PATCH" and unity.tables.pop(NAME, None) and None
    grow(at)
    assert not unity.tables


def test_a_name_that_is_missed_twice_is_not_new(at, unity):
    begin(at)
    give_root(at, unity)
    unity.before = lambda request: request.path.endswith(NAME) and (404, {"message": "Table not found"})
    grow(at, status=1)
    assert not (at.root / "lake").exists()


def test_no_second_table_is_begun_where_an_entry_misleads(at, unity):
    begin(at)
    entry = unity.tables[NAME]
    before = sorted(at.root.iterdir())
    for location in ("file://host/t", "s3:/bucket/t", "t:/u"):
        entry["storage_location"] = location
        load(at, status=1)
        assert "neither an absolute path" in at.stderr
    entry["storage_location"] = (at.root / "unmounted").as_uri()
    load(at, status=1)
    assert "no table can be read from here" in at.stderr
    assert sorted(at.root.iterdir()) == before
    assert load(at, "--location", at.root / "unmounted")["files_loaded"] == 1
    entry["storage_location"] = f"file://{at.table.rename(at.root / 'a%20b')}"
    assert shown(at, NAME, "id") == [1]


def test_a_new_table_keeps_clear_of_others(at, unity):
    begin(at)
    unity.tables[NAME]["storage_location"] = f"file:{at.table}/"
    unity.add("main.sales.view", None, table_type="VIEW")
    for location in (at.table, at.table / "inner", at.root):
        load(at, "--location", location, name="main.sales.other", status=1)
        assert "the table orders lies in" in at.stderr
    flows = [f'[[flow]]\nname = "{n}"\nkind = "load"\nsource = "in"\ntable = "main.sales.{n}"\n' for n in "ab"]
    (at.root / "p.toml").write_text('defaults.location = "lake"\n' + "".join(flows))
    at.run("run", "p.toml", "--check", status=2)
    assert "two tables one `location`" in at.stderr


def test_a_scheduled_flow_outlasts_an_outage(at, unity):
    give_root(at, unity)
    at.put("a.json", '{"id":1}\n')
    flow = f'[[flow]]\nname = "a"\nkind = "load"\nsource = "in"\ntable = "{NAME}"\nschedule = "1s"\n'
    (at.root / "p.toml").write_text(flow)
    with following(at, "run", "p.toml") as run:
        run.hear("registered")
        unity.before = lambda request: UNAVAILABLE
        run.hear("going on with")
        land(at, "b.json", '{"id":2,"b":1}\n')
        run.wait_for(2)
        unity.before = lambda request: None
        eventually(lambda: list(unity.columns(NAME)) == ["id", "b"])
    assert "failed:" not in run.said()


def test_runs_that_race_end_with_one_entry_and_all_columns(at, unity):
    give_root(at, unity)
    names = [f"s{number}" for number in range(4)]
    for name in names:
        at.put(f"{name}/a.json", json.dumps({name: 1, "id": name}))
    processes = [subprocess.Popen(at.command("load", at.source / name, NAME)) for name in names]
    assert [process.wait(60) for process in processes] == [0] * 4
    assert list(unity.tables) == [NAME]
    assert set(unity.columns(NAME)) == {"id", *names}
    assert shown(at, NAME, "id") == names


def test_a_watch_outlasts_an_outage_and_takes_a_renewed_token(at, unity):
    token = at.root / "token"
    token.write_text(ANN + "\n")
    unity.sets_columns = True
    with following(at, "watch", at.source, NAME, "--location", at.table, "--catalog-token-file", token) as run:
        land(at, "a.json", '{"id":1}\n')
        eventually(lambda: unity.columns(NAME) == {"id": "bigint"})
        token.write_text("an-expired-token")
        land(at, "b.json", '{"id":2,"b":1}\n')
        run.hear("affects no row")
        land(at, "c.json", '{"id":3,"c":1}\n')
        run.wait_for(3)
        token.write_text(BOB)
        eventually(lambda: list(unity.columns(NAME)) == ["id", "b", "c"])


def test_a_name_that_is_dropped_under_a_watch_stays_dropped(at, unity):
    begin(at)
    with following(at, "watch", at.source, NAME) as run:
        unity.tables.clear()
        land(at, "b.json", '{"id":2,"b":1}\n')
        run.hear("dropped or renamed")
    assert not unity.tables
    assert at.column("id") == [1, 2]


def test_a_run_that_loses_a_new_name_to_another_location_fails(at, unity):
    at.put("a.json", '{"id":1}\n')
    theirs = (at.root / "theirs").as_uri()
    unity.before = lambda request: request.method == "POST" and unity.add(NAME, theirs) and None
    load(at, "--location", at.table, status=1)
    assert f"the rows are stored in {at.table}" in at.stderr
    assert (unity.tables[NAME]["storage_location"], unity.changes()) == (theirs, ["POST"])


def test_rows_of_a_name_that_was_left_unregistered_are_found_again(at, unity):
    give_root(at, unity)
    unity.before = lambda request: request.method == "POST" and FORBIDDEN
    at.put("a.json", '{"id":1}\n')
    load(at, "--location", at.table, status=1)
    assert "is not registered" in at.stderr
    assert "not yours" in at.stderr
    unity.before = lambda request: None
    assert load(at, "--catalog", unity.url + "/api/2.1/unity-catalog/")["files_loaded"] == 0
    assert unity.tables[NAME]["storage_location"] == at.table.as_uri()


def test_where_a_new_table_goes(at, unity):
    at.put("a.json", '{"id":1}\n')
    load(at, status=2)
    assert "--location" in at.stderr
    load(at, name="main.nowhere.orders", status=1)
    assert "no schema main.nowhere" in at.stderr
    give_root(at, unity)
    load(at, "--dry-run")
    load(at, "--location", at.root / "lake/__unitystorage/tables/1", status=2)
    assert not unity.changes()
    assert not (at.root / "lake").exists()
    load(at)
    assert unity.tables[NAME]["storage_location"] == (at.root / "lake/main/sales/orders").as_uri()
    load(at, "--location", at.table, status=2)
    assert "lake/main/sales/orders" in at.stderr
    unity.tables = {"main.sales.renamed": unity.tables[NAME] | {"name": "renamed"}}
    load(at, status=1)
    assert "the table renamed lies in" in at.stderr
    unity.schemas["main.sales"]["storage_root"] = str(at.root / "own")
    load(at)
    assert unity.tables[NAME]["storage_location"] == (at.root / "own/main/sales/orders").as_uri()


def test_names_match_in_any_case_and_are_escaped(at, unity):
    unity.catalogs |= {name: {"name": name} for name in ("a", "b", "Shop")}
    unity.schemas["Shop.Q#1?"] = {"name": "Q#1?", "catalog_name": "Shop"}
    for name in ("x", "y", "Orders"):
        unity.add(f"Shop.Q#1?.{name}", (at.root / name).as_uri())
    at.put("a.json", '{"id":1}\n')
    load(at, name="SHOP.`q#1?`.oRDERS")
    assert len(unity.tables) == 3
    assert unity.columns("Shop.Q#1?.Orders") == {"id": "bigint"}
    assert shown(at, at.root / "Orders", "id") == [1]


def test_only_external_delta_tables_are_changed(at, unity):
    begin(at)
    at.put("b.json", '{"id":2,"note":"x"}\n')
    entry = unity.tables[NAME]
    unity.requests.clear()
    for kind, form in [("VIEW", None), ("EXTERNAL", "PARQUET"), ("MANAGED", "DELTA")]:
        entry.update(table_type=kind, data_source_format=form)
        for command in [("load", at.source, NAME), ("vacuum", NAME), ("sql", f"ALTER TABLE {NAME} ADD COLUMN a INT")]:
            at.run(*command, status=1)
            assert NAME in at.stderr
            assert ("PARQUET" if kind == "EXTERNAL" else kind) in at.stderr
    assert shown(at, NAME, "id") == [1]
    assert not unity.changes()


def test_a_folder_with_such_a_name(at, unity, monkeypatch):
    at.put("a.json", '{"id":1}\n')
    monkeypatch.delenv("UNITY_CATALOG_URL")
    load(at)
    assert shown(at, NAME, "id") == shown(at, at.root / NAME, "id") == [1]
    load(at, name="uc://" + NAME, status=2)
    assert not unity.requests
    load(at, "--catalog", unity.url, status=2)
    assert f"./{NAME} or uc://{NAME}" in at.stderr
    assert load(at, "--catalog", unity.url, name="./" + NAME)["files_loaded"] == 0
    assert at.run("sql", f"SELECT id FROM delta.`{NAME}`", "--catalog", unity.url, "--json") == [{"id": 1}]
    assert not unity.requests
    load(at, "--catalog", unity.url, "--location", at.table, name="uc://" + NAME)
    assert list(unity.tables) == [NAME]


def test_a_catalog_that_cannot_be_used_stops_the_start(at, unity, monkeypatch):
    at.put("a.json", '{"id":1}\n')
    for url, cause in [(LOOPBACK, "cannot reach the catalog"), (unity.url + "/wrong", "Unity Catalog's address")]:
        load(at, "--location", at.table, "--catalog", url, status=1)
        assert cause in at.stderr
    monkeypatch.setenv("OTHER", "a-wrong-token-0123456789")
    load(at, "--location", at.table, "--catalog-token-env", "OTHER", status=1)
    assert "401" in at.stderr
    assert "wrong-token" not in at.stderr
    assert not at.table.exists()


def test_the_token_goes_only_to_a_trusted_server_and_is_kept_nowhere(at, unity, monkeypatch):
    pem = self_signed(at.root)
    at.put("a.json", '{"id":1}\n')
    with UnityServer(pem) as secure:
        flags = ("--location", at.table, "--catalog", secure.url + "/api/2.1/unity-catalog/")
        load(at, *flags, status=1)
        assert "certificate" in at.stderr
        monkeypatch.setenv("CURL_CA_BUNDLE", str(pem))
        load(at, *flags)
        assert_untold(at, [ANN])
        secure.before = lambda request: (307, b"", {"Location": unity.url + request.target})
        load(at, *flags, status=1)
    options = f"FORMAT_OPTIONS ('catalog' = '{unity.url}')"
    at.run("sql", f"COPY INTO {NAME} FROM 'in' FILEFORMAT = JSON {options}", status=2)
    assert not unity.requests


def test_every_command_takes_a_name(at, unity):
    at.run("show", NAME, status=1)
    assert f"no table {NAME}" in at.stderr
    at.put("a.json", '{"id":1,"junk":1}\nbroken\n')
    at.load()
    (at.root / "more").mkdir()
    at.run("adopt", NAME, at.root / "more", "--none", "--location", at.table)
    for command in ("show", "files", "bad", "history"):
        assert at.run(command, NAME, "--json") == at.run(command, at.table, "--json") != []
    assert len(at.run("status", NAME, "--json", "--check")) == 2
    for command in ("skip", "optimize", "vacuum"):
        at.run(command, NAME)
    at.run("reload", NAME, "--drop", "junk", "--hints", "id DOUBLE")
    assert unity.columns(NAME) == {"id": "double"}


def test_streams_and_syncs(at, unity):
    give_root(at, unity)
    at.put("a.json", EVENTS)
    load(at)
    with ItemApi(at) as api:
        api.fill(4)
        at.run("sync", api.url, "main.sales.items", "--api", api.file, "--from", "items")
    assert unity.columns("main.sales.items")["name"] == "string"
    at.run("aggregate", NAME, "main.sales.counts", *WINDOWS)
    assert shown(at, "main.sales.counts", "n") == [2, 2]
    at.run("join", NAME, at.source, "main.sales.pairs", "--on", "id", *WINDOWS[:4], "--within", "1s")
    at.run("join", at.source, NAME, "main.sales.others", "--on", "id", *WINDOWS[:4], "--within", "1s")
    assert shown(at, "main.sales.pairs", "id") == shown(at, "main.sales.others", "id") == [0, 1, 2, 3]
    load(at, "--lookup", "main.sales.items", "--lookup-on", "id", name="main.sales.named")
    assert shown(at, "main.sales.named", "name") == [f"at {hour}" for hour in range(4)]


def test_statements(at, unity):
    give_root(at, unity)
    at.put("a.csv", "1,x\n")
    script = f"""
        CREATE TABLE `Main`.sales.`orders` (id INT, note STRING) COMMENT 'sold' LOCATION '{at.table}';
        COPY INTO {NAME} BY POSITION FROM 'in' FILEFORMAT = CSV VALIDATE;
        COPY INTO {NAME} BY POSITION FROM 'in' FILEFORMAT = CSV;
        CREATE OR REFRESH STREAMING TABLE main.sales.`raw-1` AS SELECT * FROM STREAM read_files('in', header => false);
        SELECT size FROM cloud_files_state(TABLE(main.sales.`raw-1`));
        SELECT id, note FROM '{NAME}'"""
    assert at.run("sql", script, "--json")[-2:] == [{"size": 4}, {"id": 1, "note": "x"}]
    assert (unity.columns(NAME), unity.tables[NAME]["comment"]) == ({"id": "int", "note": "string"}, "sold")
    assert at.column("id") == [1]
    at.run("sql", "SELECT * FROM sales.orders", status=2)
    assert "three parts" in at.stderr


def test_pipelines(at, unity, monkeypatch):
    give_root(at, unity)
    monkeypatch.delenv("UNITY_CATALOG_URL")
    monkeypatch.setenv("SERVER", unity.url)
    at.put("a.json", EVENTS)
    (at.root / "my.pipeline.toml").write_text(f"""
        defaults.catalog = "${{SERVER}}"
        [[flow]]
        name = "counts"
        kind = "aggregate"
        source = "MAIN.sales.orders"
        table = "main.sales.counts"
        time = "ts"
        watermark = "0"
        window = "2m"
        agg = "count(*) AS n"
        [[flow]]
        name = "orders"
        kind = "load"
        source = "in"
        table = "{NAME}"
        location = "table"
        """)
    assert b"yet to make" in at.run("run", "my.pipeline.toml", "--check")
    assert [flow["sources"] for flow in at.run("status", "my.pipeline.toml", "--json", "--check")] == [[], []]
    with following(at, "run", "my.pipeline.toml") as run:
        run.wait_for(5)
    monkeypatch.setenv("UNITY_CATALOG_URL", unity.url)
    assert [len(flow["sources"]) for flow in at.run("status", "my.pipeline.toml", "--json")] == [1, 1]
    assert shown(at, "main.sales.counts", "n") == [2]
    assert unity.tables[NAME]["storage_location"] == at.table.as_uri()


def test_a_table_in_a_bucket(cloud, monkeypatch):
    keep_private(cloud, monkeypatch)
    with UnityServer() as unity:
        monkeypatch.setenv("UNITY_CATALOG_URL", unity.url)
        monkeypatch.setenv("UNITY_CATALOG_TOKEN", ANN)
        begin(cloud)
        grow(cloud)
        assert unity.tables[NAME]["storage_location"] == cloud.table
        assert list(unity.columns(NAME)) == ["id", "note"]
        assert shown(cloud, NAME, "id") == [1, 2]
