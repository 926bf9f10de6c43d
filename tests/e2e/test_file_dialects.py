"""Each ordinary file gives the table of its clean twin, and each damaged one a useful message."""

import gzip
import io
import json
import subprocess
import zipfile

COLUMNS = {"id": "integer", "name": "text", "amount": "decimal(12,2)", "day": "date"}
TYPED = {"columns": COLUMNS}
HEADER = "id,name,amount,day\n"
BODY = '1,"Zoë, ""Z""",1234.50,2026-03-01\n2,5" nail,,2026-03-02\n'
CLEAN = HEADER + BODY
ROWS = [(1, 'Zoë, "Z"', "1234.50", "2026-03-01"), (2, '5" nail', None, "2026-03-02")]


def zipped(**files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


def zstd(text):
    return subprocess.run(["zstd"], input=text.encode(), capture_output=True, check=True).stdout


def delimited(mark):
    return 'id|name|amount|day\n1|"Zoë, ""Z"""|1234.50|2026-03-01\n2|5" nail||2026-03-02\n'.replace(
        "|", mark
    )


def assert_all_load_alike(drops):
    drops.run()
    for name in drops.tables:
        assert drops.rows(name, "id, name, amount, day") == ROWS, name


def assert_refused(drops, expected):
    errors = drops.errors(drops.run(expect=1))
    for name, parts in expected.items():
        assert all(part in errors.get(name, "") for part in parts), (name, errors.get(name))
    published = drops.project.query("SELECT name FROM sqlite_master")
    assert not {name for name, in published} & expected.keys()


def test_ordinary_files_need_no_setting(drops):
    files = {
        "windows": "\ufeff" + CLEAN.replace("\n", "\r\n") + "\x1a",
        "mixed_ends": HEADER.replace("\n", "\r") + BODY.replace("\n", "\r\n", 1),
        "empty_rows": "\n" + HEADER + "\n,,,\n  \n" + BODY + "\n\n",
        "titled": 'Claims, March\n"Exported: today",,,\n\n' + CLEAN,
        "tabs": delimited("\t"),
        "excel": "sep=;\n" + delimited(";"),
        "spare_column": CLEAN.replace("\n", ",\n"),
        "shuffled": ' DAY ,Amount,"Name",I_d\n'
        '1-Mar-2026,"1,234.5","Zoë, ""Z""", +01\n20260302,"",5" nail,2.0',
    }
    for name, content in files.items():
        drops.table(name, content, TYPED)
    assert_all_load_alike(drops)
    assert "shuffled.csv has no final line break" in drops.output
    assert "1 empty row skipped" in drops.output


def test_declared_dialects(drops):
    drops.table("wide_mark", "x,x,x,x\n" + delimited("~|~"), TYPED, delimiter="~|~", skip_lines=1)
    drops.table("utf16", CLEAN.encode("utf-16"), TYPED, encoding="UTF-16")
    german = HEADER.replace(",", ";") + "1; 'Zoë, \"Z\"' ;1.234,5;1.3.2026\n"
    german += '2;5" nail  ;k.A.;02.03.2026\n'
    drops.table(
        "german",
        german.encode("cp1252"),
        {"columns": {**COLUMNS, "day": {"type": "date", "format": "DD.MM.YYYY"}}},
        encoding="windows-1252",
        quote="'",
        trim=True,
        null_values=["k.A."],
        decimal_mark=",",
        thousands_mark=".",
    )
    drops.write("sqoop/part-m-00000", '1|Zoë, \\"Z\\"|1234.50|2026-03-01 00:00:00.0\n')
    drops.write("sqoop/part-m-00001", "")
    drops.write("sqoop/part-m-00002", '2|5" nail|\\N|2026-03-02\n')
    drops.write("sqoop/_SUCCESS", "")
    drops.table(
        "sqoop",
        None,
        TYPED,
        file="sqoop/part-*",
        header=False,
        escape="\\",
        null_values=["\\N"],
        ready={"marker": "_SUCCESS"},
    )
    assert_all_load_alike(drops)


def test_packaging(drops):
    joined = gzip.compress(HEADER.encode()) + gzip.compress(BODY.encode())
    drops.table("gz", joined, TYPED, file="a.CSV.GZ")
    drops.table("zst", zstd(CLEAN), TYPED, file="a.csv.zst")
    drops.table("zip", zipped(**{"__MACOSX/._a": "x", "a.csv": CLEAN}), TYPED, file="a.zip")
    scrambled = bytes(byte ^ 1 if byte < 2 else byte for byte in joined)
    drops.table("filter", scrambled, TYPED, file="a.csv.gz.enc", filter=r"tr '\000\001' '\001\000'")
    assert_all_load_alike(drops)


def test_text_arrives_exactly(drops):
    long = "é\n" * 700_000
    drops.table("texts", f'a,b\n,1\n"",2\nNULL,3\n 00731 ,4\n\\.,5\n"{long}",6\n', filter="cat")
    drops.table("single", "a\nx\n\n\\.\n\n\n")
    drops.table("spaced", "a, b\n1, x\n")
    drops.run()
    assert drops.rows("spaced") == [("1", " x")] and "extract.trim" in drops.output
    assert drops.rows("texts", "a") == [(v,) for v in (None, "", "NULL", " 00731 ", "\\.", long)]
    assert drops.rows("single") == [("x",), (None,), ("\\.",)]


def test_damaged_and_ambiguous_files_say_where_and_what_to_do(drops):
    expected = {}

    def case(name, content, *parts, settings=TYPED, **extract):
        drops.table(name, content, settings, **extract)
        expected[name] = parts

    case("value", HEADER + '1,"a\nb",1,\n2,x,1.005,\n', "value.csv:4", "column amount", '"1.005"')
    case("day", HEADER + "1,a,1,01/02/2026\n", "day.csv:2", "column day", "format")
    case("mark", HEADER + '1,a,"1,234",\n', "mark.csv:2", "decimal_mark")
    case("long", CLEAN + "3,a,1,,\n", "long.csv:4", "5 fields, not 4")
    case("short", CLEAN + "3,a\n", "short.csv:4", "before column amount")
    case("cut", CLEAN + '3,"a\nb\nc', "cut.csv:4", "never closed")
    case("stray", HEADER + '1,"a,1,\n2,"b",1,\n', "stray.csv:2", "quote", max_rejected=5)
    case("joined", CLEAN + "\ufeff" + CLEAN, "joined.csv:4", "header is repeated", settings={})
    case("latin", CLEAN.encode("latin-1"), "latin.csv:2", "column name", "extract.encoding")
    case("wide", CLEAN.encode("utf-16"), "wide.csv:1", "extract.encoding")
    case("ascii", CLEAN, "ascii.csv:2", "extract.encoding", encoding="ASCII")
    case("nothing", "", "nothing.csv", "empty")
    case("twice", "id,ID\n1,2\n", "twice.csv:1", "twice")
    case("renamed", CLEAN.replace("amount", "amout"), "renamed.csv:1", "amount", "amout")
    case("either", "a,b;c\n1,2;3\n", "either.csv:1", "extract.delimiter", settings={})
    case("title", "Claims\n" + delimited(";"), "title.csv:1", "skip_lines", settings={})
    case("sorted", BODY + HEADER, "sorted.csv:1", "may be a row")
    case("unnamed", "a,,c\n1,2,3\n", "unnamed.csv:2", "no name", settings={})
    case("end", CLEAN[:-3], "end.csv:3", "final_newline", settings={}, final_newline="required")
    case("huge", CLEAN + "x" * 2000 + "\n", "huge.csv:4", "max_row_size", max_row_size="1kB")
    case("gz", gzip.compress(CLEAN.encode())[:-4], "a.gz", "truncated", file="a.gz")
    case("crc", gzip.compress(CLEAN.encode())[:-8] + bytes(8), "b.gz", "damaged", file="b.gz")
    case("zst", zstd(CLEAN)[:-6], "a.zst", "truncated", file="a.zst")
    case("zip", zipped(a=CLEAN, b=CLEAN), "a.zip", "more than one file", file="a.zip")
    case("filter", CLEAN, "filter.csv", "exit status 2", filter="cat; exit 2")
    assert_refused(drops, expected)


def test_csv_spectrum_loads_exactly(drops, outside_cases):
    cases = sorted((outside_cases / "csv-spectrum/csvs").glob("*.csv"))
    for case in cases:
        drops.table(case.stem, case.read_bytes())
    drops.run()
    assert cases
    for case in cases:
        records = json.loads((outside_cases / f"csv-spectrum/json/{case.stem}.json").read_text())
        names = ", ".join(f'"{name}"' for name in records[0])
        assert drops.rows(case.stem, names) == [tuple(r.values()) for r in records], case.stem
