import freshet
from api_server import keep_private
from unity_server import ANN, UnityServer


def test_a_table_may_be_a_name_in_the_catalog(at, monkeypatch):
    keep_private(at, monkeypatch)
    monkeypatch.setenv("UNITY_CATALOG_TOKEN", ANN)
    at.put("a.json", '{"id":1}\n')
    with UnityServer() as unity:
        assert freshet.load(at.source, "main.sales.orders", catalog=unity.url, location=at.table).rows_written == 1
        assert unity.columns("main.sales.orders") == {"id": "bigint"}
        monkeypatch.setenv("UNITY_CATALOG_URL", unity.url)
        assert len(freshet.status("main.sales.orders")) == 1
    assert at.column("id") == [1]
