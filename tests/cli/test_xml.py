"""XML documents."""

import gzip
import itertools
import random
from datetime import date
from xml.etree import ElementTree

import pytest
from readers import lines, values


def document(*rows, prolog=""):
    return f"{prolog}<rows>\n" + "".join(f"<row>{row}</row>\n" for row in rows) + "</rows>\n"


def load(at, *args, **more):
    return at.load("-o", "rowTag=row", *args, **more)


def test_elements_attributes_and_text(at):
    at.put(
        "a.xml",
        """<?xml version="1.0"?><!-- <row> --><feed xmlns:x="urn:x"
          xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
        <title>no row</title><rows>
        <row id="1" note='a > b &amp; "c"'><zip>00420</zip><price cur="EUR"> 1.5 </price><tag>a</tag>
          <x:day>2024-01-31</x:day>
          <tag>b</tag><text><![CDATA[</row>]]> &lt;&#233;</text><row>inner</row></row>
        <row id="2"><price>2</price><tag>c</tag><x:day/><zip xsi:nil="true"/><text/><p>one <b>two</b> three</p></row>
        <row id="3"/></rows></feed>""",
    )
    load(at)
    assert values(at, "_id") == [
        {"_id": 1, "_note": 'a > b & "c"', "zip": "00420", "price": {"_VALUE": 1.5, "_cur": "EUR"}, "tag": ["a", "b"]}
        | {"x:day": date(2024, 1, 31), "text": "</row> <é", "row": "inner"},
        {"_id": 2, "price": {"_VALUE": 2}, "tag": ["c"], "text": "", "p": {"_VALUE": ["one", "three"], "b": "two"}},
        {"_id": 3},
    ]


def test_options(at):
    at.put("a.xml", '<a:rows><a:row n="1"><a:v u="m"> 2 </a:v><w>NA</w></a:row></a:rows>')
    options = [
        "attributePrefix=",
        "valueTag=text",
        "ignoreNamespace=true",
        "ignoreSurroundingSpaces=false",
        "nullValue=NA",
    ]
    load(at, "--hints", "v.text STRING", *(word for option in options for word in ("-o", option)))
    assert values(at, "n") == [{"n": 1, "v": {"text": " 2 ", "u": "m"}}]
    at.put("b.xml", '<row n="2"><m k="v">3</m></row>')
    load(at, "-o", "excludeAttribute=true")
    assert {(row["n"], row["m"]) for row in at.rows()} == {(1, None), (None, 3)}


@pytest.mark.parametrize("options", [("--threads", 1), ("--threads", 4, "-o", "chunkBytes=1KiB")])
def test_late_forms_decide_however_the_file_is_cut(at, options):
    dice, root, wanted = random.Random(1), ElementTree.Element("rows"), []
    for n in range(4000):
        row = ElementTree.SubElement(root, "row", n=str(n))
        texts = ["".join(dice.choices("a<>&\"'é\n/]", k=5)) + "x" for _ in range(2 if n == 3500 else 1)]
        for text in texts:
            ElementTree.SubElement(row, "item").text = "x" + text
        ElementTree.SubElement(row, "size", {"unit": "m"} if n == 3900 else {}).text = str(n)
        root.append(ElementTree.Comment("\n<row>"))
        wanted.append(
            {"_n": n, "item": ["x" + t for t in texts], "size": {"_VALUE": n} | ({"_unit": "m"} if n == 3900 else {})}
        )
    at.put("a.xml", ElementTree.tostring(root))
    load(at, *options)
    assert values(at, "_n") == wanted
    assert [field["name"] for field in at.types()["size"]["fields"]] == ["_VALUE", "_unit"]


def test_later_forms_are_rescued_until_a_hint(at):
    at.put("a.xml", document("<n>1</n><item><k>1</k></item><list>1</list><list>2</list>"))
    load(at)
    at.put("b.xml", document("<n>2</n><item><k>2</k></item><item><k>3</k></item><list>x</list>"))
    load(at)
    assert at.rescued("n") == [{}, {"item": [{"k": "2"}, {"k": "3"}], "list": ["x"]}]
    at.run("reload", at.table, "--hints", "item ARRAY<STRUCT<k: INT>>")
    assert at.column("item", "n") == [[{"k": 1}], [{"k": 2}, {"k": 3}]]


def test_a_given_schema_and_a_mix_with_json(at):
    at.put("a.xml", document("<n>1</n><by><a>1</a><b>x</b></by><raw><a>1</a><a>2</a></raw><more>y</more>"))
    at.put("b.json", lines({"n": 2, "by": {"c": 3}, "raw": "r"}))
    load(at, "--schema", "n INT, by MAP<STRING,INT>, raw STRING")
    assert values(at, "n") == [
        {"n": 1, "by": {"a": 1, "b": None}, "raw": '{"a":["1","2"]}'},
        {"n": 2, "by": {"c": 3}, "raw": "r"},
    ]
    assert at.rescued("n") == [{"by": {"b": "x"}, "more": "y"}, {}]


def test_a_malformed_row_spoils_only_itself(at):
    deep = "<a>" * 5000 + "</a>" * 5000
    at.put("a.xml", document("<n>1</n>", "<n>2</m>", "<new>a < b</new>", "<n>&</n>", deep, "<n>6</n></row>"))
    load(at)
    assert values(at, "n") == [{"n": 1}, {"n": 6}] and at.types() == {"n": "long"}
    assert [bad["line"] for bad in at.bad()] == [3, 4, 5, 6, 7] and at.bad()[0]["record"] == "<row><n>2</m></row>"


def test_only_plain_entities_are_expanded(at):
    (at.root / "private").write_text("contents")
    bomb = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    prolog = f"""<!DOCTYPE rows SYSTEM "{at.root}/private" [<!ENTITY e0 "caf&#233; &amp; &lt;t&#38;#233;">
        <!ENTITY long "{"x" * 50_000}">
        <!ENTITY file SYSTEM "file://{at.root}/private"><!ENTITY tag "<row>">{bomb}]>"""
    at.put(
        "a.xml",
        document('<s a="&e0;">&e0;</s>', "<s>&file;</s>", "<s>&e12;</s>", f"<s>{'&long;' * 9}</s>", prolog=prolog),
    )
    load(at)
    assert at.column("s") == [{"_VALUE": "café & <té", "_a": "café & <té"}]
    assert len(at.bad()) == 3 and all("entit" in bad["reason"] for bad in at.bad())


def test_rows_are_checked_against_an_xsd(at):
    (at.root / "row.xsd").write_text(
        """<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="row"><complexType><sequence>
        <element name="n" type="positiveInteger"/></sequence></complexType></element></schema>"""
    )
    at.put("a.xml", document("<n>1</n>", "<n>-1</n>"))
    load(at, "-o", f"rowValidationXSDPath={at.root}/absent.xsd", status=2)
    load(at, "-o", f"rowValidationXSDPath={at.root}/row.xsd")
    assert at.column("n") == [1] and "positiveInteger" in at.bad()[0]["reason"]


def test_encodings_and_compression(at):
    def stating(name):
        return document("<s>é</s>", prolog=f"<?xml version='1.0' encoding='{name}'?>")

    at.put("a.xml", stating("ISO-8859-1").encode("latin1"))
    at.put("b.xml.gz", gzip.compress(stating("UTF-16").encode("utf-16")))
    at.put("c.xml", stating("UTF-16").encode("utf-16-be"))
    at.put("d.xml", stating("utf-16"))
    load(at)
    assert at.column("s") == ["é"] * 4


def test_what_would_lose_rows_is_held(at):
    whole = document(*(f"<n>{n}</n>" for n in range(500)))
    at.put("a.xml", whole)
    at.load(status=4)
    assert "rowTag" in at.stderr
    at.put("a.xml", whole[:-8])
    at.put("b.xml", whole[:-16])
    at.put("c.xml", whole.replace("row>", "item>"))
    at.put("d.xml", '<item n="1"/><item n="2"/>')
    at.put("e.xml", "<rows></rows>")
    at.put("f.xml", "<rows/>")
    assert load(at, "-o", "chunkBytes=1KiB", status=4)["files_held"] == 4
    assert all(words in at.stderr for words in ["before </rows>", "line 501", "such as <item>"]) and at.row_count() == 0


def test_rows_with_no_root_may_grow(at):
    at.put("a.xml", "<row><n>1</n></row>\n")
    load(at)
    at.put("a.xml", "<row><n>1</n></row>\n<row><n>2</n></row>\n")
    load(at)
    assert at.column("n") == [1, 2]


@pytest.mark.parametrize("beside", ["", "<new>1</new>"])
def test_what_is_rescued_whole_shapes_no_column(at, beside):
    """Only a row with something new is looked at closely, and which rows are depends on the threads."""
    at.put("a.xml", document("<n>1</n><item><k>1</k></item><day>2024-01-31</day>"))
    load(at)
    before = at.types()
    repeats = "<item><k>2</k></item><item><more>3</more></item>" + "<day>2024-01-31 13:05</day>" * 2
    at.put("b.xml", document(f"<n>2</n>{repeats}{beside}"))
    load(at, "--evolution", "addNewColumnsWithTypeWidening")
    assert at.types() == before | ({"new": "long"} if beside else {})
    assert at.rescued("n")[1] == {"item": [{"k": "2"}, {"more": "3"}], "day": ["2024-01-31 13:05"] * 2}


@pytest.mark.parametrize("names", list(itertools.permutations("abc")))
def test_json_objects_do_not_shape_an_array_of_elements(at, names):
    at.put(f"{names[0]}.xml", document("<n>1</n>" + "<item><k>1</k></item>" * 2, "<n>2</n><item><j>2</j></item>"))
    at.put(f"{names[1]}.json", lines({"n": 3, "item": {"k": "text"}}))
    at.put(f"{names[2]}.json", lines({"n": 4, "item": {"other": 4}}))
    load(at, "--threads", 1)
    fields = at.types()["item"]["elementType"]["fields"]
    assert [(field["name"], field["type"]) for field in fields] == [("k", "long"), ("j", "long")]
    assert at.rescued("n") == [{}, {}, {"item": {"k": "text"}}, {"item": {"other": 4}}]


@pytest.mark.parametrize("empty", ["<item/>", "<item/><item/>"])
def test_an_object_is_rescued_from_an_array_that_has_no_values_yet(at, empty):
    at.put("a.xml", document(f"<n>1</n>{empty}", "<n>2</n>"))
    at.put("b.json", lines({"n": 3, "item": []}, {"n": 4, "item": {"k": "text"}}))
    load(at)
    assert at.rescued("n") == [{}, {}, {}, {"item": {"k": "text"}}]


def test_a_row_of_too_many_elements_is_a_bad_record(at):
    at.put("a.xml", document("<n>1</n>", '<a b="1"/>' * 50_001, "<n>3</n>"))
    load(at, "-o", "maxRecordBytes=1MB")
    assert at.column("n") == [1, 3] and "limit of 100,000 elements" in at.bad()[0]["reason"]


def test_a_row_tag_is_a_name(at):
    at.put("a.xml", document("<n>1</n>"))
    for tag in ["<row>", "rows/row"]:
        at.load("-o", f"rowTag={tag}", status=2)
        assert "one element's name" in at.stderr
    assert load(at, "-o", "rootTag=rows")["rows_written"] == 1


def test_a_map_of_too_many_wide_entries_holds_its_file_back(at):
    fields = ", ".join(f"f{index}: BIGINT" for index in range(1000))
    at.put("a.xml", document("<m>" + "".join(f"<k{key}><f0>1</f0></k{key}>" for key in range(52_000)) + "</m>"))
    load(at, "--schema", f"m MAP<STRING, STRUCT<{fields}>>", status=4)
    assert "past the limit of 50,000,000 values" in at.stderr
