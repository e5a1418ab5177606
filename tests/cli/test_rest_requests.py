"""How the REST connector signs, paces and repeats its requests, and where it will not send them."""

import base64
import fcntl
import gzip
import json
import multiprocessing
import subprocess
import threading
import time
from email.utils import formatdate

import pytest
from api_server import ApiServer, Grants, assert_untold, commits, keep_private, self_signed, set_all
from item_api import ItemApi

TOKEN = "sesame/open+0123456789"
BEARER = 'auth = { type = "bearer", token.env = "API_TOKEN" }'
OAUTH = """auth.type = "oauth2"
auth.token_url = "{url}/token"
auth.client_id.env = "API_CLIENT_ID"
auth.client_secret.env = "API_CLIENT_SECRET"
auth.refresh_token.env = "API_REFRESH_TOKEN"
"""


def basic(credentials):
    return "Basic " + base64.b64encode(credentials.encode()).decode()


@pytest.fixture
def api(at, monkeypatch):
    with ItemApi(at) as server:
        keep_private(at, monkeypatch)
        yield server


@pytest.fixture
def oauth(api, monkeypatch):
    """The tokens come from a second server."""
    grants = Grants(rotates=True)
    with ApiServer(grants.grant) as server:
        set_all(monkeypatch, grants.environment("API"))
        api.describe("offset", more=OAUTH.format(url=server.url))
        api.before = lambda request: (
            None if grants.allows(request) else (401, {"seen": request.headers["Authorization"]})
        )
        api.fill(30)
        yield grants
        assert not any("Authorization" in request.headers for request in server.requests)


@pytest.mark.parametrize(
    ("auth", "variable", "header", "value"),
    [
        (BEARER, "API_TOKEN", "Authorization", f"Bearer {TOKEN}"),
        (BEARER, "API_TOKEN_FILE", "Authorization", f"Bearer {TOKEN}"),
        (BEARER, "GIVEN", "Authorization", f"Bearer {TOKEN}"),
        ('auth = { type = "bearer", header = "X-Key", token.env = "KEY" }', "KEY", "X-Key", TOKEN),
        ('auth = { type = "basic", user = "me", password.env = "PW" }', "PW", "Authorization", basic(f"me:{TOKEN}")),
        ('auth = { type = "basic", user.env = "KEY" }', "KEY", "Authorization", basic(f"{TOKEN}:")),
    ],
)
def test_secrets_are_sent_and_never_told(at, api, monkeypatch, auth, variable, header, value):
    api.describe(more=auth)
    api.sync(status=2)
    assert "needs credentials" in at.stderr
    (file := at.root / "secret").write_text(TOKEN + "\n")
    monkeypatch.setenv(variable, str(file) if variable.endswith("_FILE") else TOKEN)
    flags = ("--password-env", variable) if variable == "GIVEN" else ()
    api.fill(1)
    api.before = lambda request: {"data": [api.items[0], {"echo": request.headers[header]}]}
    api.sync(*flags)
    assert api.requests[0].headers[header] == value
    assert len(at.bad()) == 1
    # The message's quote of the body ends inside the secret.
    api.before = lambda request: (401, b"." * 380 + f" {value.split()[-1]}".encode())
    api.sync(*flags, status=1)
    assert "401" in at.stderr
    assert_untold(at, [TOKEN[:8], value.split()[-1][:8]])


def test_an_access_token_that_dies_in_a_read_is_replaced_and_rotated_tokens_are_kept(at, api, oauth):
    guard = api.before

    def expire(request):
        if len(api.requests) == 2:
            oauth.access_token = None
        return guard(request)

    api.before = expire
    api.sync()
    api.assert_mirrored()
    assert oauth.count == 2
    # Another table with the same first token, which the server no longer takes.
    first, at.table = at.table, at.root / "second"
    api.sync()
    api.assert_mirrored()
    (kept,) = (path for path in (at.root / "home/freshet/tokens").iterdir() if path.suffix != ".lock")
    assert kept.stat().st_mode & 0o777 == 0o600
    at.table = first
    assert_untold(at, oauth.given)


def test_runs_at_once_take_turns_to_rotate_a_token(at, api, oauth):
    api.before = lambda request: None
    processes = []
    for index in range(4):
        at.table = at.root / f"table{index}"
        processes.append(subprocess.Popen(api.command()))
    assert [process.wait(60) for process in processes] == [0] * 4
    assert oauth.count == 4


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_during_a_rotation_does_not_keep_the_turn(at, api, monkeypatch):
    import freshet

    grants = Grants(rotates=True)
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(60,), daemon=True)

    def grant(request):
        child.start()
        return grants.grant(request)

    with ApiServer(grant) as server:
        set_all(monkeypatch, grants.environment("API"))
        api.describe("offset", more=OAUTH.format(url=server.url))
        api.fill(3)
        try:
            assert freshet.sync(api.url, at.table, api=api.file, from_="items").rows_read == 3
            (lock,) = (at.root / "home/freshet/tokens").glob("*.lock")
            with lock.open() as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        finally:
            child.kill()
            child.join()


def test_an_access_token_is_replaced_before_its_time_is_up(api, oauth):
    oauth.extra["expires_in"] = "1"
    api.before = lambda request: time.sleep(1) if len(api.requests) == 1 else None
    api.sync()
    assert api.requests[0].headers["Authorization"] != api.requests[1].headers["Authorization"]


def test_a_second_refusal_and_a_dead_refresh_token_are_errors(at, api, oauth):
    api.before = lambda request: (401, {"seen": request.headers["Authorization"]})
    api.sync(status=1)
    assert (len(api.requests), oauth.count) == (2, 2)
    assert_untold(at, oauth.given)
    oauth.refresh_token = "revoked"
    api.sync(status=1)
    assert "invalid_grant" in at.stderr
    assert "API_REFRESH_TOKEN" in at.stderr
    assert_untold(at, oauth.given)


def test_no_token_is_spent_whose_successor_could_not_be_kept(at, api, oauth):
    (at.root / "home").write_text("a file")
    api.sync(status=1)
    assert "XDG_STATE_HOME" in at.stderr
    assert oauth.count == 0


@pytest.mark.parametrize("by", ["redirect", "link", "body link"])
@pytest.mark.parametrize("form", ["http://{other}/items", "//{other}/items", "http://{own}@{other}/", "https://{own}/"])
def test_credentials_go_to_no_other_place(at, api, monkeypatch, by, form):
    monkeypatch.setenv("API_TOKEN", TOKEN)
    api.describe(by.replace("redirect", "link"), more=BEARER)
    with ApiServer(lambda request: {"data": []}) as other:
        link = form.format(other=other.url.removeprefix("http://"), own=api.url.removeprefix("http://"))
        headers = {"Location": link, "Link": f"<{link}>; rel=next"}
        api.before = lambda request: (302 if by == "redirect" else 200, {"data": [], "@odata.nextLink": link}, headers)
        api.sync(status=1)
    assert "points to" in at.stderr
    assert (len(api.requests), other.requests) == (1, [])


def test_https_is_verified_and_never_downgraded(at, api, monkeypatch):
    pem = self_signed(at.root)
    with ItemApi(at, pem) as secure:
        secure.describe("link")
        secure.fill(12)
        secure.sync(status=1)
        assert "certificate" in at.stderr
        monkeypatch.setenv("CURL_CA_BUNDLE", str(pem))
        secure.sync()
        secure.assert_mirrored()
        secure.before = lambda request: (307, b"", {"Location": secure.url.replace("https", "http")})
        secure.sync(status=1)
        assert "credentials go only to https:" in at.stderr


def test_redirects_on_the_server_are_followed_a_few_times(at, api):
    api.describe("post")
    api.fill(15)
    api.before = lambda request: (307, b"", {"Location": "moved"}) if request.path == "/items" else None
    api.sync()
    api.assert_mirrored()
    api.before = lambda request: (301, b"", {"Location": "/items"})
    api.sync(status=1)
    assert "more than 5 times" in at.stderr


@pytest.mark.parametrize(
    "refusal",
    [
        (429, b"", {"Retry-After": 1}),
        (503, b"", {"Date": formatdate(1e9, usegmt=True), "Retry-After": formatdate(1e9 + 1, usegmt=True)}),
        (403, b"", {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1}),
    ],
)
def test_a_server_is_left_alone_for_as_long_as_it_asks(api, refusal):
    """It bans a client that comes back early."""
    api.fill(1)
    times = []

    def limit(request):
        times.append(time.monotonic())
        return refusal if len(times) == 1 else (400, b"banned") if times[-1] < times[0] + 1 else None

    api.before = limit
    api.sync()
    api.assert_mirrored()


def test_requests_keep_to_the_described_rate(api):
    api.describe("key", more="limits.requests_per_second = 10")
    api.fill(40)
    start = time.monotonic()
    api.before = lambda request: (400, b"banned") if time.monotonic() - start < (len(api.requests) - 1) / 10 else None
    api.sync()
    api.assert_mirrored()


def test_failures_are_tried_again_within_bounds(at, api):
    api.describe(more="limits.attempts = 3")
    api.fill(1)
    faults = [(500, b"oops"), (200, b'{"data": [', {"Content-Length": 99})]
    api.before = lambda request: faults.pop() if faults else None
    api.sync()
    api.assert_mirrored()
    for answer, message, count in [
        ((502, b"bad gateway"), "after 3 attempts", 3),
        ((429, b"", {"Retry-After": 3600}), "longest_wait", 1),
    ]:
        api.requests.clear()
        api.before = lambda request, answer=answer: answer
        api.sync(status=1)
        assert message in at.stderr
        assert len(api.requests) == count


def test_a_signal_ends_a_wait(api):
    asked = threading.Event()
    api.before = lambda request: asked.set() or (429, b"", {"Retry-After": 500})
    with subprocess.Popen(api.command("--follow")) as process:
        assert asked.wait(60)
        process.terminate()
        assert process.wait(60) == 0


def test_responses_are_decompressed_and_bounded(at, api):
    api.describe(more='limits = { response_size = "1MB", timeout = "2s", attempts = 1 }')
    api.fill(1)
    api.before = lambda request: (
        200,
        gzip.compress(json.dumps(api.answer(request)).encode()),
        {"Content-Encoding": "gzip"},
    )
    api.sync()
    assert "gzip" in api.requests[0].headers["Accept-Encoding"]
    api.put(1, 1, name="x" * 2_000_000)
    api.sync(status=1)
    assert "past the limit of 1" in at.stderr

    api.describe(more='limits = { timeout = "50ms", attempts = 1 }')
    done = threading.Event()
    api.before = lambda request: done.wait(60) and None
    api.sync(status=1)
    done.set()
    assert "`timeout`" in at.stderr
    assert commits(at) == 1


def test_values_stay_text_wherever_they_go(at, api):
    api.file.write_text("""version = 1
        variables = { v = {}, unset = "", header = "h" }
        [list]
        path = "/a/${v}/b"
        query = { plain = "${v}", q = "x = ${v|quoted}$[ AND y = ${unset|quoted}]", absent = "${unset}" }
        headers.X-Value = "${header}"
        body = '{"whole": ${v}, "inside": "x = ${v|quoted}", "none": ${unset}, "price": "$${v}"}'
        """)
    api.before = lambda request: (200, [])
    value = '../é?a=1&b="2"#%41 \'\\ ${v}'
    quoted = "x = '../é?a=1&b=\"2\"#%41 \\'\\\\ ${v}'"
    api.sync("--set", f"v={value}")
    (request,) = api.requests
    assert request.path == "/a/..%2F%C3%A9%3Fa%3D1%26b%3D%222%22%23%2541%20%27%5C%20%24%7Bv%7D/b"
    assert request.query == {"plain": value, "q": quoted}
    assert json.loads(request.body) == {"whole": value, "inside": quoted, "none": None, "price": "${v}"}
    api.sync("--set", "v=..", status=2)
    api.sync("--set", "v=1", "--set", "header=a\r\nHost: b", status=2)
    assert len(api.requests) == 1


def test_a_token_in_the_query_goes_with_each_page_and_into_no_message(at, api, monkeypatch):
    monkeypatch.setenv("API_TOKEN", TOKEN)
    api.describe("link", more='auth = { type = "bearer", parameter = "k", token.env = "API_TOKEN" }')
    api.fill(25)
    api.sync()
    api.assert_mirrored()
    assert {(request.query["k"], request.headers["Authorization"]) for request in api.requests} == {(TOKEN, None)}
    api.before = lambda request: (400, {"asked": request.target})
    api.sync(status=1)
    assert_untold(at, [TOKEN, "sesame"])
