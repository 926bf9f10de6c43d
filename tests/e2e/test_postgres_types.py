"""A PostgreSQL column of any type stores a value unchanged, or refuses it."""

import csv
import io

import pytest

from support.nights import Nights

pytestmark = pytest.mark.slow

LIVE = ["--accept", "past_night", "--reason", "a test"]

BUILT_IN_TYPES = """
SELECT typname FROM pg_type
 WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm')
   AND typinput <> 'array_in'::regproc
"""

# The server makes these for itself, and reads no value of them.
WITHOUT_INPUT = """gtsvector pg_brin_bloom_summary pg_brin_minmax_multi_summary pg_dependencies
    pg_mcv_list pg_ndistinct pg_node_tree""".split()

AWKWARD_TEXT = ' a\\b,"c"\t{é}\n '

SAMPLES = {
    "aclitem": ["postgres=r/postgres"],
    "bit": ["0", "0101"],
    "bool": ["t", "f"],
    "box": ["(1.5,2),(0.1,-3e-20)"],
    "bpchar": ["ab  ", ""],
    "bytea": ["\\x00ff5c", ""],
    "char": ["a", " "],
    "cid": ["7"],
    "cidr": ["10.1/16"],
    "circle": ["<(1,2),0.30000000000000004>"],
    "date": ["0001-01-01", "9999-12-31"],
    "datemultirange": ["{[2026-01-01,2026-02-01],[2027-01-01,)}", "{}"],
    "daterange": ["[2026-01-01,infinity]", "empty"],
    "float4": ["0.1", "3.4028235e38", "NaN"],
    "float8": ["0.30000000000000004", "-Infinity", "5e-324"],
    "inet": ["10.0.0.1", "::1/64"],
    "int2": ["-32768"],
    "int2vector": ["1 2 3"],
    "int4": ["2147483647"],
    "int4multirange": ["{[1,5],[9,)}"],
    "int4range": ["[1,5]"],
    "int8": ["-9223372036854775808"],
    "int8multirange": ["{(,5]}"],
    "int8range": ["(1,5]"],
    "interval": ["-1 year 2 days -03:04:05.000006"],
    "json": ['{"b": 1,  "b": [1.10, null]}', "null"],
    "jsonb": ['{"b": 1e2, "a": "\\u00e9:"}', "null"],
    "jsonpath": ["$.a[*] ? (@ > 1)"],
    "line": ["{1,-1,0.1}"],
    "lseg": ["[(0,0),(1,1)]"],
    "macaddr": ["08:00:2b:01:02:03"],
    "macaddr8": ["08:00:2b:01:02:03:04:05"],
    "money": ["-1234567.89"],
    "name": ["n" * 63],
    "numeric": ["1.5", "-0.000000000000000000001", "9" * 50],
    "nummultirange": ["{[1.50,2)}"],
    "numrange": ["(1.50,2]"],
    "oid": ["4294967295"],
    "oidvector": ["1 2"],
    "path": ["[(0,0),(1,1)]", "((0,0),(1,1),(2,0))"],
    "pg_lsn": ["16/B374D848"],
    "pg_snapshot": ["10:20:10,14"],
    "point": ["(0.1,NaN)"],
    "polygon": ["((0,0),(1,1),(2,0))"],
    "refcursor": ["a b"],
    "regclass": ["pg_class"],
    "regcollation": ['"C"'],
    "regconfig": ["english"],
    "regdictionary": ["simple"],
    "regnamespace": ["public"],
    "regoper": ["||/"],
    "regoperator": ["+(integer,integer)"],
    "regproc": ["now"],
    "regprocedure": ["abs(integer)"],
    "regrole": ["postgres"],
    "regtype": ["character varying"],
    "text": [AWKWARD_TEXT, "", "NULL", "\\N"],
    "tid": ["(1,2)"],
    "time": ["24:00:00", "10:00:00.000001"],
    "timestamp": ["2026-03-01 22:00:00.000001"],
    "timestamptz": ["2026-03-01 22:00:00.5+05:30"],
    "timetz": ["10:00:00+05:30"],
    "tsmultirange": ["{[2026-01-01 10:00,)}"],
    "tsquery": ["fat & !(rat | Cat:*)"],
    "tsrange": ["[2026-01-01 10:00,2026-01-02)"],
    "tstzmultirange": ["{[2026-01-01 10:00+05,)}"],
    "tstzrange": ["[2026-01-01 10:00+05,)"],
    "tsvector": ["a:1A 'b c':2"],
    "txid_snapshot": ["10:20:10,14"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "varbit": ["", "001"],
    "varchar": [AWKWARD_TEXT],
    "xid": ["7"],
    "xid8": ["18446744073709551615"],
    "xml": ['<?xml version="1.0"?><a b="c"> d </a>', "text<b/>"],
}

OWN_TYPES = """
CREATE TYPE mood AS ENUM ('so so', 'Fine');
CREATE TYPE "odd (type)" AS (amount numeric(5,2), code varchar(3), at time);
CREATE TYPE span AS RANGE (subtype = numeric);
CREATE DOMAIN short AS varchar(5);
CREATE DOMAIN shorter AS short;
CREATE DOMAIN cents AS numeric(5,2);
CREATE DOMAIN price AS cents CHECK (VALUE > 0);
CREATE DOMAIN prices AS price[];
CREATE DOMAIN cash AS money;
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE DOMAIN word AS varchar(3) COLLATE caseless;
"""

OTHER_SAMPLES = {
    "char(4)": ["ab", "", "abcd"],
    "varchar(4)": ["ab  "],
    "bit(3)": ["001"],
    "varbit(3)": ["01"],
    "numeric(5,2)": ["1.5"],
    "numeric(3,-2)": ["12300"],
    "numeric(2,5)": ["0.00012"],
    "time(0)": ["10:00"],
    "timetz(1)": ["10:00:00.5-03"],
    "timestamp(0)": ["2026-03-01 10:00"],
    "timestamptz(2)": ["2026-03-01 10:00:00.25+01"],
    "interval year to month": ["1-2"],
    "interval day to second(1)": ["1 02:03:04.5"],
    "mood": ["so so"],
    '"odd (type)"': ['(1.5,"a ",)', "(,,)"],
    "span": ["[1.50,2)"],
    "prices": ["[2:3]={1.5,NULL}", "{{1},{2}}", "{}"],
    "word": ["Ab "],
}

# (type, text)
CHANGED = [
    ("money", "1.005"),
    ("money", "$1,000.005"),
    ("cash", "1.005"),
    ("money[]", "{1,1.005}"),
    ("shorter", "abcdefgh"),
    ("shorter[]", '{"abcde "}'),
    ("price", "1.005"),
    ("prices", "{1.005}"),
    ("char(4)", "abcde"),
    ("char(4)", "abcd "),
    ('"char"', "ab"),
    ("name", "n" * 64),
    ("varchar(4)[]", "{a1.50}"),
    ("bit(3)", "0"),
    ("varbit(1)", "00"),
    ("time", "10:00:00+05"),
    ("time", "10:00+00"),
    ("time", "10:00 PST"),
    ("time", "2026-03-01 10:00:00"),
    ("time", "10:00:00.1234567"),
    ("time", "now"),
    ("time", "23:59:60"),
    ("time(0)", "10:00:00.5 PM"),
    ("money", "(1.005)"),
    ("money", "1,50"),
    ("interval", "1.05 years"),
    ("interval", "P0.01Y"),
    ("interval", "1.0005 ms"),
    ("float8[]", "{9007199254740993}"),
    ("timestamptz", "2026-03-01 10:00"),
    ("timetz", "2026-03-01 10:00:00+05"),
    ("timetz(0)", "10:00:00.5+05"),
    ("interval", "0.0000001 seconds"),
    ("interval", "0.5 microseconds"),
    ("interval day", "5"),
    ("interval year", "14 months"),
    ("date[]", '{"2026-03-01 10:00"}'),
    ("timestamp[]", "{2026-03-01T10:00:00+05}"),
    ("timestamptz(0)[]", "{2026-03-01T10:00:00.5Z}"),
    ("real[]", "{0.123456789}"),
    ("daterange", "[2026-03-01 10:00,)"),
    ("tsrange", "[2026-03-01 10:00+05,)"),
    ("point", "(0.12345678901234567890,1)"),
    ("oid", "-1"),
    ("jsonb", '{"a": 1, "a": 2}'),
    ('"odd (type)"', "(1.005,a,)"),
    ('"odd (type)"', '(1,"abc ",)'),
    ('"odd (type)"', "(1,a,10:00+05)"),
]

# (type, text, how it reads back)
RESPELLED = [
    ("char(4)", "ab", "ab  "),
    ("char(4)[]", "{ab, NULL}", '{"ab  ",NULL}'),
    ("money", "1234.5", "$1,234.50"),
    ("money", "-$1,234.5", "-$1,234.50"),
    ("uuid", "{A0EEBC999C0B4EF8BB6D6BB9BD380A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("jsonb", '{"b":1e2,"a":"\\u003a"}', '{"a": ":", "b": 100}'),
    ("time", "9:05", "09:05:00"),
    ("time", "10:00 PM", "22:00:00"),
    ("time(1)", "10:00:00.50", "10:00:00.5"),
    ("timetz", "10:00:00Z", "10:00:00+00"),
    ("interval", "90 minutes", "01:30:00"),
    ("interval", "P1DT2H", "1 day 02:00:00"),
    ("inet", "10.0.0.1/32", "10.0.0.1"),
    ("boolean[]", "{true, no}", "{t,f}"),
    ("prices", "{1.5, 2}", "{1.50,2.00}"),
    ("timestamp[]", "{2026-03-01T10:00}", '{"2026-03-01 10:00:00"}'),
    ("int4range", "[1,5]", "[1,6)"),
    ("daterange", "[2026-03-01,2026-03-31]", "[2026-03-01,2026-04-01)"),
    ("tsrange", "[2026-03-01,)", '["2026-03-01 00:00:00",)'),
    ("point", "(1.50, 2.0)", "(1.5,2)"),
    ("point", "(0.10000000000000001,+1e3)", "(0.1,1000)"),
    ("box", "((0,0),(.5,1))", "(0.5,1),(0,0)"),
    ("float8[]", "{0.10000000000000001, inf}", "{0.1,Infinity}"),
    ("money", "(1,234.50)", "-$1,234.50"),
    ("money", ".50", "$0.50"),
    ("money", "1234567.50 ", "$1,234,567.50"),
    ("time", "10:00:00.5 PM", "22:00:00.5"),
    ("interval", "1.5 years 1.5 ms", "1 year 6 mons 00:00:00.0015"),
    ("numrange", "[.5,]", "[0.5,)"),
    ("date[]", "{20260301,2026/03/02}", "{2026-03-01,2026-03-02}"),
    ("daterange", "[2026-03-01, 2026-03-31]", "[2026-03-01,2026-04-01)"),
    ("tsrange", "[2026-03-01T10:00:00,)", '["2026-03-01 10:00:00",)'),
    ("pg_lsn", "0/0000AB", "0/AB"),
    ("bit(4)", "xA", "1010"),
    ('"odd (type)"', '(1.5,"a",9:05)', "(1.50,a,09:05:00)"),
]


@pytest.fixture
def nights(project, postgres_warehouse, postgres):
    postgres.query(OWN_TYPES)
    made = Nights(project, postgres_warehouse)
    made.connections["shop"] = {"url": postgres.url}
    return made


def as_csv(*rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def twin_of(postgres, table, **settings):
    postgres.query(f"CREATE TABLE {table}_twin (LIKE {table} INCLUDING ALL)")
    return {f"{table}_twin": {"extract": {"from": "shop", "table": table}, **settings}}


def contents(postgres, table, columns="t.*"):
    return sorted(postgres.query(f"SELECT concat(ROW({columns})) FROM {table} AS t"))


def create_filled(postgres, table, columns):
    """`columns` are (type, a pattern over the text %s, texts). The last row is all NULL."""
    types = ", ".join(f"c{i} {type}" for i, (type, _, _) in enumerate(columns))
    values = ", ".join(f"CAST({pattern} AS {type})" for type, pattern, _ in columns)
    postgres.query(f"CREATE TABLE {table} ({types})")
    for row in range(max(len(texts) for _, _, texts in columns)):
        texts = [texts[row % len(texts)] for _, _, texts in columns]
        postgres.query(f"INSERT INTO {table} VALUES ({values})", texts)
    postgres.query(f"INSERT INTO {table} DEFAULT VALUES")


def test_every_type_copies_into_its_twin(nights, postgres):
    names = {name for (name,) in postgres.query(BUILT_IN_TYPES)} - set(WITHOUT_INPUT)
    samples = {f'"{name}"': SAMPLES[name] for name in sorted(names)} | OTHER_SAMPLES
    tables = {"plain": [], "arrays": [], "domains": [], "domain_arrays": []}
    script = ""
    for i, (type, texts) in enumerate(samples.items()):
        script += f"CREATE DOMAIN inner_{i} AS {type}; CREATE DOMAIN outer_{i} AS inner_{i};"
        tables["plain"].append((type, "%s", texts))
        tables["arrays"].append((f"{type}[]", f"ARRAY[CAST(%s AS {type})]", texts))
        tables["domains"].append((f"outer_{i}", "%s", texts))
        tables["domain_arrays"].append((f"outer_{i}[]", f"ARRAY[CAST(%s AS outer_{i})]", texts))
    tables["plain"] += [(name, "%s", [None]) for name in WITHOUT_INPUT]
    postgres.query(script)
    twins = {}
    for table, columns in tables.items():
        create_filled(postgres, table, columns)
        twins |= twin_of(postgres, table)
    nights.define(**twins)
    nights.run(1, *LIVE)

    for table, columns in tables.items():
        listed = ", ".join(f"concat(ROW(c{i}))" for i in range(len(columns)))
        given, stored = (zip(*nights.rows(name, listed)) for name in (table, f"{table}_twin"))
        for (type, _, _), before, after in zip(columns, given, stored):
            assert (type, sorted(after)) == (type, sorted(before))
    nights.command("verify", 1)


def test_columns_of_every_kind_copy_into_their_twins_and_roll_back(nights, postgres):
    postgres.query(
        """CREATE DOMAIN required AS price NOT NULL;
        CREATE TABLE kinds (
            gone integer,
            code char(4) PRIMARY KEY,
            always bigint GENERATED ALWAYS AS IDENTITY (START 100),
            usually integer GENERATED BY DEFAULT AS IDENTITY,
            counter serial,
            amount required DEFAULT 1,
            twice numeric(6,2) NOT NULL GENERATED ALWAYS AS (2 * amount) STORED,
            doc json GENERATED ALWAYS AS (CASE WHEN amount > 1 THEN '[1]'::json END) STORED,
            "Odd ""name" text COLLATE caseless CHECK ("Odd ""name" <> ''));
        ALTER TABLE kinds DROP gone;
        INSERT INTO kinds (code) VALUES ('x'), ('ab'), ('cd');
        DELETE FROM kinds WHERE code = 'x'"""
    )
    kept = {"publish": {"keep_versions": 1}}
    ways = {
        "replaced": {},
        "diffed": {"mode": "diff"},
        "sliced": {"mode": "nightly"},
        "merged": {"mode": "merge", "key": ["code"]},
        "merged_by_identity": {"mode": "merge", "key": ["always"]},
    }
    for name in ways:
        indexes = "EXCLUDING INDEXES" if name == "sliced" else ""
        postgres.query(f"CREATE TABLE {name} (LIKE kinds INCLUDING ALL {indexes})")
    source = {"extract": {"from": "shop", "table": "kinds"}}
    nights.define(**{name: {**source, **kept, **way} for name, way in ways.items()})
    columns = 'code, always, usually, counter, amount, twice, doc, "Odd ""name"'
    first = contents(postgres, "kinds")
    nights.run(1, *LIVE)
    postgres.query("UPDATE kinds SET amount = 2.5 WHERE code = 'ab'")
    postgres.query("INSERT INTO kinds (code) VALUES ('ef')")
    second = contents(postgres, "kinds")
    nights.run(2, *LIVE)

    for name in ways:
        expected = sorted(first + second) if name == "sliced" else second
        assert contents(postgres, name, columns) == expected
        nights.project.nightjar("rollback", "night.yaml", name)
        assert contents(postgres, name, columns) == first


def test_generated_columns_refuse_a_value_that_they_would_not_keep(nights, postgres):
    postgres.query(
        """CREATE TABLE computed (id bigint, v bigint GENERATED ALWAYS AS (2 * id) STORED);
        CREATE TABLE numbered (id bigint, v bigint GENERATED ALWAYS AS IDENTITY)"""
    )
    nights.define(computed={}, numbered={"mode": "merge", "key": ["id"]})
    nights.run(1, computed="id,v\n1,2\n", numbered="id,v\n1,7\n")
    nights.run(2, expect=1, computed="id,v\n1,2\n2,5\n", numbered="id,v\n1,8\n")

    errors = nights.errors(2)
    assert 'would not compute this load\'s "5"' in errors["computed.validate-counts"]
    assert "changes column v in 1 row of numbered" in errors["numbered.publish"]
    assert (nights.rows("computed"), nights.rows("numbered")) == ([(1, 2)], [(1, 7)])


def test_a_value_that_its_type_would_change_is_refused(nights, postgres):
    tables = {f"t{i}": case for i, case in enumerate(CHANGED)}
    postgres.query(";".join(f"CREATE TABLE {name} (v {case[0]})" for name, case in tables.items()))
    nights.define(**dict.fromkeys(tables, {"columns": {"v": "text"}}))
    files = {name: as_csv(["v"], [text]) for name, (_, text) in tables.items()}
    nights.run(1, expect=1, **files)

    errors = nights.errors(1)
    refusal = "would not be stored exactly"
    assert [
        (case, errors.get(f"{name}.validate-counts"))
        for name, case in tables.items()
        if refusal not in errors.get(f"{name}.validate-counts", "")
    ] == []


def test_another_spelling_of_the_same_value_is_loaded(nights, postgres):
    types, texts, expected = zip(*RESPELLED)
    names = [f"c{i}" for i in range(len(types))]
    postgres.query(f"CREATE TABLE spelled ({', '.join(map(' '.join, zip(names, types)))})")
    nights.define(spelled={})
    nights.run(1, spelled=as_csv(names, texts))

    assert nights.rows("spelled", ", ".join(f"concat({name})" for name in names)) == [expected]
    nights.command("verify", 1)


def test_a_text_that_its_type_cannot_read_fails_validation(nights, postgres):
    postgres.query("CREATE TABLE t (v uuid)")
    nights.define(t={})
    nights.run(1, expect=1, t="v\nnonsense\n")

    assert "column v is uuid" in nights.errors(1)["t.validate-counts"]


def test_values_beyond_our_own_types_travel_as_text(nights, postgres):
    postgres.query(
        """CREATE TABLE far (d date, t timestamptz, n numeric(5,2));
        INSERT INTO far VALUES ('infinity', '-infinity', 'NaN'), ('0044-03-15 BC', now(), 1.5)"""
    )
    nights.define(**twin_of(postgres, "far", columns=dict.fromkeys("dtn", "text")))
    nights.run(1, *LIVE)

    assert contents(postgres, "far_twin") == contents(postgres, "far")
