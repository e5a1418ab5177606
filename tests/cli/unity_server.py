"""Unity Catalog on loopback, written from its API and from what its open-source server checks."""

import json
import re
import threading
import uuid
from urllib.parse import unquote

from api_server import ApiServer, Refusal

ROOT = "/api/2.1/unity-catalog/"
TOKENS = {"token-of-ann-0123456789": "ann", "token-of-bob-0123456789": "bob"}
ANN, BOB = TOKENS
PAGE = 2
# Delta's name for each type, and the catalog's `type_name` and `type_text`.
SCALARS = {
    name: (name.upper(), name)
    for name in ["boolean", "float", "double", "date", "timestamp", "timestamp_ntz", "string", "binary"]
}
SCALARS |= {
    "byte": ("BYTE", "tinyint"),
    "short": ("SHORT", "smallint"),
    "integer": ("INT", "int"),
    "long": ("LONG", "bigint"),
}
NESTED = {"array": ["elementType", "containsNull"], "map": ["keyType", "valueType", "valueContainsNull"]}
CREATE_KEYS = {"name", "catalog_name", "schema_name", "table_type", "data_source_format", "columns", "storage_location"}


def require(condition, message, status=400, code="INVALID_ARGUMENT"):
    if not condition:
        raise Refusal(status, {"error_code": code, "message": message})


def spelled(kind):
    """A Delta type's `type_name` and `type_text`."""
    if isinstance(kind, str):
        return ("DECIMAL", kind) if re.fullmatch(r"decimal\(\d+,\d+\)", kind) else SCALARS[kind]
    if kind["type"] == "struct":
        parts = [f"{field['name']}:{spelled(field['type'])[1]}" for field in kind["fields"]]
    else:
        parts = [spelled(kind[key])[1] for key in NESTED[kind["type"]][:-1]]
    return kind["type"].upper(), f"{kind['type']}<{','.join(parts)}>"


def undashed(kind):
    """A type as the log spells it, from the spelling of the API for Delta clients."""
    if isinstance(kind, str):
        return kind
    if kind["type"] == "struct":
        return {"type": "struct", "fields": [field | {"type": undashed(field["type"])} for field in kind["fields"]]}
    dashed = {key: re.sub("[A-Z]", lambda letter: "-" + letter[0].lower(), key) for key in NESTED[kind["type"]]}
    require(set(kind) == {"type", *dashed.values()}, f"wrong keys in {kind}")
    values = {key: kind[dashed[key]] for key in dashed}
    return {"type": kind["type"]} | {key: undashed(value) if "Type" in key else value for key, value in values.items()}


def column_of(field, position):
    name, text = spelled(field["type"])
    column = {"name": field["name"], "type_name": name, "type_text": text, "type_json": json.dumps(field)}
    return column | {"position": position, "nullable": field["nullable"], "comment": field["metadata"].get("comment")}


def check_column(column, position):
    field = json.loads(column["type_json"])
    require(set(field) == {"name", "type", "nullable", "metadata"}, "type_json must be a whole field")
    for key, value in column_of(field, position).items():
        require(key == "type_json" or column.get(key) == value, f"{key} of {column['name']} must be {value}")


class UnityServer(ApiServer):
    """Names are matched in the case in which they were given, as the open-source server does.

    `sets_columns` is whether it has the API for Delta clients, and `refuses_overlap` whether it lets only one table lie
    in a location, as Databricks does. `after` sees each request once it is carried out, and may replace the reply.
    """

    def __init__(self, certificate=None):
        super().__init__(certificate=certificate)
        self.catalogs = {"main": {"name": "main", "storage_root": None}}
        self.schemas = {"main.sales": {"name": "sales", "catalog_name": "main", "storage_root": None}}
        self.tables = {}
        self.grants = {}
        self.sets_columns = False
        self.refuses_overlap = False
        self.after = lambda request: None
        self.lock = threading.Lock()

    def add(self, name, location, **more):
        catalog, schema, table = name.split(".")
        self.tables[name] = {
            "name": table,
            "catalog_name": catalog,
            "schema_name": schema,
            "table_type": "EXTERNAL",
            "data_source_format": "DELTA",
            "storage_location": location,
            "columns": [],
            "comment": None,
            "properties": {},
            "owner": "ann",
            "table_id": str(uuid.uuid4()),
        } | more
        return self.tables[name]

    def columns(self, name):
        """The types by name, without Freshet's own columns."""
        with self.lock:
            found = self.tables.get(name, {}).get("columns", [])
        return {column["name"]: column["type_text"] for column in found if not column["name"].startswith("_")}

    def changes(self):
        return [request.method for request in self.requests if request.method != "GET"]

    def answer(self, request):
        if not request.path.startswith(ROOT):
            return 404, b"Status: 404"
        token = request.headers.get("Authorization", "")
        user = TOKENS.get(token.removeprefix("Bearer "))
        require(user, f"not valid: {token}", 401, "UNAUTHENTICATED")
        require(not request.body or request.headers["Content-Type"] == "application/json", "not JSON")
        with self.lock:
            answer = self.route(request, user, json.loads(request.body or "{}"))
        return self.after(request) or answer

    def route(self, request, user, body):
        def found(items, name):
            require(name in items, f"Not found: {name}", 404, "NOT_FOUND")
            return items[name]

        def owned(name):
            require(found(self.tables, name)["owner"] == user, "Access denied.", 403, "PERMISSION_DENIED")
            return self.tables[name]

        match request.method, *map(unquote, request.path.removeprefix(ROOT).split("/")):
            case "GET", "catalogs" | "schemas" | "tables" as kind:
                return self.page(kind, request.query)
            case "GET", "catalogs" | "schemas" | "tables" as kind, name:
                return found(getattr(self, kind), name)
            case "POST", "tables":
                found(self.schemas, f"{body['catalog_name']}.{body['schema_name']}")
                return self.create(body, user)
            case "DELETE", "tables", name:
                self.grants.pop(owned(name)["table_id"], None)
                del self.tables[name]
                return 200, b"200 OK"
            case "GET" | "PATCH", "permissions", "table", name:
                table = owned(name) if body else found(self.tables, name)
                grants = self.grants.setdefault(table["table_id"], {})
                for change in body.get("changes", []):
                    held = {*grants.get(change["principal"], []), *change["add"]} - set(change["remove"])
                    grants[change["principal"]] = sorted(held)
                seen = [who for who in grants if user in (who, table["owner"])]
                return {"privilege_assignments": [{"principal": who, "privileges": grants[who]} for who in seen]}
            case "POST", "delta", "v1", "catalogs", catalog, "schemas", schema, "tables", table if self.sets_columns:
                return self.update(found(self.tables, f"{catalog}.{schema}.{table}"), body)
        return 404, b"Status: 404"

    def page(self, kind, query):
        parents = {"catalogs": [], "schemas": ["catalog_name"], "tables": ["catalog_name", "schema_name"]}[kind]
        items = [item for item in getattr(self, kind).values() if all(item[key] == query[key] for key in parents)]
        start = int(query.get("page_token", "+0"))
        following = f"+{start + PAGE}" if start + PAGE < len(items) else None
        return {kind: items[start : start + PAGE], "next_page_token": following}

    def create(self, body, user):
        require(CREATE_KEYS <= set(body) <= CREATE_KEYS | {"comment", "properties"}, f"wrong keys: {list(body)}")
        require(re.fullmatch(r"[a-zA-Z0-9_@-]{1,255}", body["name"]), "Name cannot contain that")
        require((body["table_type"], body["data_source_format"]) == ("EXTERNAL", "DELTA"), "only external Delta tables")
        location = body["storage_location"]
        require(re.fullmatch(r"(file|s3)://\S+", location) and "__unitystorage" not in location, "wrong location")
        for position, column in enumerate(body["columns"]):
            check_column(column, position)
        name = f"{body['catalog_name']}.{body['schema_name']}.{body['name']}"
        require(name not in self.tables, f"Table already exists: {name}", 400, "TABLE_ALREADY_EXISTS")
        overlaps = any(table["storage_location"] == location for table in self.tables.values())
        require(not (overlaps and self.refuses_overlap), "overlaps with other external tables")
        table = self.add(name, location, owner=user)
        table.update(body)
        return table

    def update(self, table, body):
        if body["requirements"] != [{"type": "assert-table-uuid", "uuid": table["table_id"]}]:
            return 409, {"error": {"type": "UpdateRequirementConflictException", "message": "another id", "code": 409}}
        updates = {update["action"]: update for update in body["updates"]}
        fields = undashed(updates["set-columns"]["columns"])["fields"]
        table["columns"] = [column_of(field, position) for position, field in enumerate(fields)]
        for index, name in enumerate(updates.get("set-partition-columns", {}).get("partition-columns", [])):
            next(column for column in table["columns"] if column["name"] == name)["partition_index"] = index
        return {"metadata": {"table-uuid": table["table_id"]}}
