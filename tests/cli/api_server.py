"""An HTTP server on loopback for the REST connector's tests, and a way to sync from it."""

import json
import ssl
import subprocess
import threading
from collections import namedtuple
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

Request = namedtuple("Request", "method target path query headers body")
EPOCH = datetime(2024, 1, 1, tzinfo=UTC)


def hours(count):
    return EPOCH + timedelta(hours=count)


def stamp(time, zone="Z"):
    return time.strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + zone


class Refusal(Exception):
    """Ends a request with a status, a body and perhaps headers."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = Request(self.command, self.path, url.path, dict(parse_qsl(url.query, True)), self.headers, body)
        status, body, *rest = self.server.owner.serve(request)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = list(rest[0].items() if isinstance(rest[0], dict) else rest[0]) if rest else []
        self.send_response_only(status)
        for name, value in {"Date": self.date_time_string(), "Content-Length": len(body)}.items():
            if name in dict(headers):
                self.close_connection = name == "Content-Length"
            else:
                headers.append((name, value))
        for name, value in headers:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PATCH = do_DELETE = do_GET


class ApiServer:
    """`answer` gives the body of a 200, or a status, a body and perhaps headers. `before` sees each request first."""

    def __init__(self, answer=None, certificate=None):
        if answer:
            self.answer = answer
        self.before = lambda request: None
        self.requests = []
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.http.owner = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.http.socket = context.wrap_socket(self.http.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.http.server_port}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.http.shutdown()
        self.http.server_close()

    def serve(self, request):
        self.requests.append(request)
        try:
            answer = self.before(request) or self.answer(request)
        except Refusal as refusal:
            return refusal.args
        return answer if isinstance(answer, tuple) else (200, answer)


class Grants:
    """An OAuth 2.0 token endpoint (RFC 6749), and the check of its tokens."""

    CLIENT = "the-client"
    SECRET = "client/secret+0123456789"
    FIRST = "refresh/token+0123456789"

    def __init__(self, rotates=False, **extra):
        self.rotates = rotates
        self.extra = extra
        self.refresh_token = self.FIRST
        self.access_token = None
        self.given = [self.SECRET, self.FIRST]
        self.count = 0

    def environment(self, prefix):
        values = {"CLIENT_ID": self.CLIENT, "CLIENT_SECRET": self.SECRET, "REFRESH_TOKEN": self.FIRST}
        return {f"{prefix}_{name}": value for name, value in values.items()}

    def grant(self, request, client=None):
        form = dict(parse_qsl(request.body))
        if request.method != "POST" or request.headers["Content-Type"] != "application/x-www-form-urlencoded":
            return 400, {"error": "invalid_request"}
        if (client or (form.get("client_id"), form.get("client_secret"))) != (self.CLIENT, self.SECRET):
            return 401, {"error": "invalid_client"}
        if form["grant_type"] != "client_credentials" and form.get("refresh_token") != self.refresh_token:
            return 400, {"error": "invalid_grant", "error_description": f"unknown: {form.get('refresh_token')}"}
        self.count += 1
        self.access_token = f"access-token-{self.count}-0123456789"
        answer = {"access_token": self.access_token, "token_type": "Bearer", **self.extra}
        if self.rotates:
            answer["refresh_token"] = self.refresh_token = f"rotated-token-{self.count}-0123456789"
        self.given += [self.access_token, self.refresh_token]
        return answer

    def allows(self, request):
        return self.access_token and request.headers["Authorization"] == f"Bearer {self.access_token}"


def self_signed(folder):
    """A file with a key and a certificate for loopback."""
    pem = folder / "server.pem"
    subject = "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", pem
    subprocess.run(["openssl", "req", "-x509", *key, *subject, "-out", pem], check=True, capture_output=True)
    return pem


def keep_private(at, monkeypatch):
    """No test's request goes through a proxy, and no token into the user's own folder."""
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("XDG_STATE_HOME", str(at.root / "home"))


def set_all(monkeypatch, values):
    for name, value in values.items():
        monkeypatch.setenv(name, value)


def commits(at):
    return len(list(at.table.glob("_delta_log/*.json")))


def assert_untold(at, secrets):
    """Manifests and bad records are compressed, so the commands that print them are asked too."""
    texts = [at.stderr.encode(), *(path.read_bytes() for path in at.table.rglob("*") if path.is_file())]
    if commits(at):
        texts += [json.dumps(at.run(command, at.table, "--json")).encode() for command in ("status", "history", "bad")]
    for secret in secrets:
        assert not any(secret.encode() in text for text in texts), secret
