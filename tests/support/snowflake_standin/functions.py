"""The functions that the stand-in knows. Any other is refused."""

import base64
import hashlib
import math
from datetime import datetime, timedelta, timezone
from decimal import ROUND_DOWN, Decimal, localcontext

from ..sql_engine.expressions import Typed, strict
from ..sql_engine.queries import Compiler
from ..sql_engine.values import EPOCH, EXACT, UNTYPED, SqlError, in_utc
from .dialect import (
    INTEGER,
    TIMESTAMP_LTZ,
    TIMESTAMP_TZ,
    VARCHAR,
    SnowflakeSql,
    number_type,
    to_text,
)

LIKE_THE_FIRST = None


class SnowflakeCompiler(Compiler):
    def common_type(self, operands):
        """Numbers meet at the finest of their scales."""
        types = [operand.type for operand in operands if operand.type != UNTYPED]
        if {each.kind for each in types} == {"decimal"}:
            return number_type(scale=max(each.scale for each in types))
        return super().common_type(operands)

    def cast(self, node, scope):
        if node.safe:
            raise SqlError("TRY_CAST is not supported")
        plain = self.dialect.expression_type(node.type)
        operand = self.converted(self.expression(node.operand, scope), plain)
        return strict(plain, lambda value: self.dialect.fit(value, node.type), operand)


def overloads(*signatures):
    """Each signature is (the arguments' kinds in one string, the result's type, the function)."""

    def bind(compiler, *arguments):
        given = " ".join(argument.type.kind for argument in arguments)
        for kinds, result, function in signatures:
            if kinds == given:
                return strict(result or arguments[0].type, function, *arguments)
        raise SqlError(f"Invalid argument types for function: {given}")

    return bind


def coalesce(compiler, *arguments):
    arguments = compiler.unified(arguments)

    def of(row):
        values = (argument.of(row) for argument in arguments)
        return next((value for value in values if value is not None), None)

    return Typed(arguments[0].type, of)


def expect_word(given, known):
    if given != known:
        raise SqlError(f"['{given}'] is not a known part or format")


def date_part(part, moment):
    expect_word(part, "EPOCH_MICROSECOND")
    return (in_utc(moment) - EPOCH) // timedelta(microseconds=1)


def days_between(part, first, last):
    expect_word(part, "DAY")
    return (last - first).days


def formatted_float(value, model):
    expect_word(model, "TME")
    if not math.isfinite(value):
        return repr(value).replace("nan", "NaN")
    return format(Decimal(repr(value)).normalize(), "E").replace("E+", "E")


def formatted_date(day, model):
    expect_word(model, "YYYY-MM-DD")
    return day.isoformat()


def formatted_time(moment, model):
    expect_word(model, "YYYY-MM-DD HH24:MI:SS.FF9")
    return moment.replace(tzinfo=None).isoformat(" ", "microseconds") + "000"


def in_zone(zone, moment):
    expect_word(zone, "UTC")
    return in_utc(moment)


def sha2(text, bits):
    expect_word(bits, 256)
    return hashlib.sha256(text.encode()).hexdigest()


def from_hexadecimal(text, model):
    expect_word(model, "X" * len(text))
    return int(text, 16)


def remainder(dividend, divisor):
    """Signed like the dividend."""
    return type(dividend)(EXACT.remainder(Decimal(dividend), Decimal(divisor)))


def magnitude(number):
    return number.copy_abs() if isinstance(number, Decimal) else abs(number)


def truncated(number, scale):
    return Decimal(number).quantize(Decimal(1).scaleb(-scale), ROUND_DOWN, EXACT)


def substring(text, start, length):
    return text[start - 1:][:length]


def current_warehouse(compiler):
    return Typed(VARCHAR, lambda row: compiler.variables["#warehouse"][1])


FUNCTIONS = {
    "ABS": overloads(("decimal", LIKE_THE_FIRST, magnitude), ("float", LIKE_THE_FIRST, abs)),
    "BASE64_ENCODE": overloads(("bytes", VARCHAR, lambda raw: base64.b64encode(raw).decode())),
    "COALESCE": coalesce,
    "CONVERT_TIMEZONE": overloads(("text timestamptz", TIMESTAMP_TZ, in_zone)),
    "CURRENT_TIMESTAMP": overloads(("", TIMESTAMP_LTZ, lambda: datetime.now(timezone.utc))),
    "CURRENT_WAREHOUSE": current_warehouse,
    "DATE_PART": overloads(
        ("text timestamp", INTEGER, date_part), ("text timestamptz", INTEGER, date_part)
    ),
    "DATEDIFF": overloads(("text date date", INTEGER, days_between)),
    "LENGTH": overloads(("text", INTEGER, len), ("bytes", INTEGER, len)),
    "MOD": overloads(("decimal decimal", LIKE_THE_FIRST, remainder)),
    "OCTET_LENGTH": overloads(
        ("text", INTEGER, lambda text: len(text.encode())), ("bytes", INTEGER, len)
    ),
    "REPLACE": overloads(("text text text", VARCHAR, str.replace)),
    "RTRIM": overloads(("text text", VARCHAR, str.rstrip)),
    "SHA2": overloads(("text decimal", VARCHAR, sha2)),
    "SUBSTR": overloads(("text decimal decimal", VARCHAR, substring)),
    "TO_NUMBER": overloads(("text text", INTEGER, from_hexadecimal)),
    "TO_VARCHAR": overloads(
        ("decimal", VARCHAR, to_text),
        ("boolean", VARCHAR, to_text),
        ("float text", VARCHAR, formatted_float),
        ("date text", VARCHAR, formatted_date),
        ("timestamp text", VARCHAR, formatted_time),
        ("timestamptz text", VARCHAR, formatted_time),
    ),
    "TRUNC": overloads(("decimal decimal", LIKE_THE_FIRST, truncated)),
}


def total(compiler, argument):
    kind = compiler.dialect.arithmetic_type("SUM", argument.type)

    def fold(values):
        with localcontext(EXACT):
            return compiler.dialect.fit(sum(values), kind) if values else None

    return kind, fold


def extreme(pick):
    """NaN is greater than any other value."""

    def fold(values):
        return pick(values, key=lambda value: (value != value, value), default=None)

    return lambda compiler, argument: (argument.type, fold)


AGGREGATES = {
    "COUNT": lambda compiler, argument: (INTEGER, len),
    "SUM": total,
    "MIN": extreme(min),
    "MAX": extreme(max),
}

SNOWFLAKE_SQL = SnowflakeSql(FUNCTIONS, AGGREGATES)
