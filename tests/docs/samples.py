"""What each page's examples take for granted: files, tables, and servers on loopback in the place of its hosts."""

import json
import shutil

import databases
from api_server import ApiServer
from applications import Grants, Salesforce
from landing import FRESHET, REPOSITORY
from servers import free_port
from unity_server import ANN, UnityServer

ORDERS = "id,item,amount,price,zip,junk\n1,tea,2,3.5,01234,x\n2,mug,1,12,99501,y\n"
EVENT = json.dumps({"id": 1, "event_id": 1, "ad_id": 7, "ts": "2024-01-31T09:00:00Z"}) + "\n"
SAMPLES = {}


def sample(*pages):
    def register(prepare):
        for page in pages:
            SAMPLES.setdefault(page, []).append(prepare)
        return prepare

    return register


def serve(request, server):
    started = server.__enter__()
    request.addfinalizer(lambda: server.__exit__(None, None, None))
    return started


def bucket_on(server, session, request):
    bucket = request.getfixturevalue("new_bucket")(server)
    session.environment |= bucket.environment(bucket.upstream)
    return bucket


@sample("README", "catalog", "commands", "files", "library", "options", "profiling", "sql", "watching")
def landing(session, request):
    session.put("landing/orders-1.csv", ORDERS)
    session.put("landing/2024/orders.csv", ORDERS.replace("tea", "pot"))


@sample("library")
def landing_of_json(session, request):
    session.put("landing/events.json", EVENT)


@sample("files")
def folder_to_move(session, request):
    session.put("inbox/orders.csv", ORDERS)


@sample("schema")
def nested_records(session, request):
    record = {"id": 1, "price": 3.5, "junk": 0, "user": {"born": "1990-01-31", "tmp": 1}, "items": [{"qty": 2}]}
    session.put("landing/2024/01/a.json", json.dumps(record | {"scores": {"a": 1}, "tags": ["new"]}) + "\n")


@sample("formats")
def files_of_each_format(session, request):
    session.put("landing/orders.csv", ORDERS)
    session.put("landing/events.json", EVENT)
    session.put("logs/app.log", "started\nstopped\n")
    session.put("scans/page.png", "pixels")
    session.put("plain/people.csv", "1 Ann\n2 Bob\n")
    (session.folder / "exports").mkdir()
    (session.folder / "exports/names.csv").write_text("id,name\n1,Zoë\n", encoding="windows-1252")


@sample("tables")
def table_of_orders(session, request):
    session.put("landing/orders.csv", ORDERS)
    session.execute([FRESHET, "load", "landing", "orders"])


@sample("streams")
def events(session, request):
    for name in ("events/a.json", "events/again.json", "shown/a.json", "clicked/a.json"):
        session.put(name, EVENT)
    session.put("listings/symbols.csv", "symbol,venue\nA,Leeds\n")


@sample("pipelines")
def trades(session, request):
    session.put("landing/trades/1.json", json.dumps({"ts": "2024-01-31T09:01:00Z", "symbol": "A", "price": 1.5}) + "\n")
    session.stand_ins["9464"] = free_port()


@sample("production")
def machine(session, request):
    session.put("srv/landing/orders/1.csv", ORDERS)
    (session.folder / "srv/backups").mkdir()
    session.stand_ins |= {
        "/opt/freshet/bin/freshet": FRESHET,
        "/srv/": "srv/",
        "/var/log/": "",
        "/var/cache/": "cache/",
        "9464": free_port(),
        "jq -r .message | mail -s freshet ops": "cat",
    }


@sample("benchmarks")
def dataset_spec(session, request):
    session.put("orders.toml", 'extends = "tiny-json"\n')


@sample("reports")
def results(session, request):
    shutil.copytree(REPOSITORY / "reports/results", session.folder / "reports/results")


def shop(session, database, *urls):
    database.execute(
        "CREATE TABLE orders (id INT PRIMARY KEY, item TEXT, updated_at "
        + ("TIMESTAMPTZ)" if database.server.scheme == "postgresql" else "TIMESTAMP)"),
        "INSERT INTO orders VALUES (1, 'tea', '2024-01-01 00:00:00+00:00'), (2, 'mug', '2024-01-02 00:00:00+00:00')",
    )
    session.stand_ins |= dict.fromkeys(urls, database.url)
    session.stand_ins |= {f"{name}=…": f"{name}={databases.PASSWORD}" for name in ("PGPASSWORD", "MYSQL_PWD")}
    session.programs.append(databases.PREFIX / "bin")


@sample("databases", "merge", "pipelines", "postgresql")
def postgres(session, request):
    urls = (f"postgresql://{user}@db.example.com/shop" for user in ("reader", "app"))
    shop(session, request.getfixturevalue("database_server")("postgres").new_database(), *urls)


@sample("mysql")
def mysql(session, request):
    database = request.getfixturevalue("database_server")("mysql").new_database()
    shop(session, database, "mysql://reader@db.example.com/shop")


@sample("applications")
def applications(session, request):
    def orders(asked):
        assert (asked.path, asked.headers["Authorization"]) == ("/v2/eu/orders", "Bearer token-of-the-shop")
        page = int(asked.query.get("cursor", 1))
        return {
            "data": [{"id": page, "updated_at": "2024-01-01T00:00:00Z"}],
            "meta": {"next": 2 if page == 1 else None},
        }

    salesforce = serve(request, Salesforce())
    salesforce.put(1, 1, Name="Acme")
    session.stand_ins |= {
        "https://acme.my.salesforce.com": salesforce.url,
        "SALESFORCE_TOKEN=…": " ".join(
            f"{name}='{value}'" for name, value in Grants().environment("SALESFORCE").items()
        ),
        "https://api.example.com": serve(request, ApiServer(orders)).url,
        "SHOP_TOKEN=…": "SHOP_TOKEN=token-of-the-shop",
        'path = "/': 'path = "/',
    }


@sample("catalog")
def catalog(session, request):
    session.stand_ins |= {
        "https://catalog.example.com": serve(request, UnityServer()).url,
        "UNITY_CATALOG_TOKEN=…": f"UNITY_CATALOG_TOKEN={ANN}",
        "s3://lake": bucket_on("minio", session, request).url,
    }


@sample("object-stores")
def three_stores(session, request):
    s3, gcs, azure = (bucket_on(server, session, request) for server in ("minio", "google", "azurite"))
    for bucket in (s3, gcs, azure):
        bucket.put("landing/2024-01/orders.csv", ORDERS.encode())
    session.stand_ins |= {
        "s3://lake": s3.url,
        "gs://lake": gcs.url,
        "abfss://raw@account.dfs.core.windows.net": azure.url,
        "az://lake": f"az://{azure.name}",
    }


@sample("watching")
def bucket_with_queues(session, request):
    bucket = bucket_on("moto", session, request)
    # For a bucket with no rules, moto answers with no document, where S3 gives an empty one.
    rules = {"EventBridgeConfiguration": {}}
    bucket.client.put_bucket_notification_configuration(Bucket=bucket.name, NotificationConfiguration=rules)
    bucket.put("landing/orders.csv", ORDERS.encode())
    session.stand_ins["s3://lake"] = bucket.url


@sample("auto-loader")
def table_of_another_tool(session, request):
    """It holds two of the source's three files."""
    import deltalake
    import pyarrow

    bucket = bucket_on("minio", session, request)
    for number, day in enumerate(("monday", "tuesday", "wednesday")):
        bucket.put(f"landing/{day}.json", json.dumps({"id": number, "item": day}).encode())
    made = session.folder / "made"
    rows = {"id": [0, 1], "item": ["monday", "tuesday"], "_rescued_data": pyarrow.nulls(2, pyarrow.string())}
    deltalake.write_deltalake(made, pyarrow.table(rows))
    for file in filter(lambda path: path.is_file(), made.rglob("*")):
        bucket.put(f"tables/orders/{file.relative_to(made)}", file.read_bytes())
    session.stand_ins["s3://lake"] = bucket.url
