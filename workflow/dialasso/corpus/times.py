"""Times as Float64 seconds: since 1970 for dates, and as given for offsets into a dialogue."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import polars as pl

from dialasso.corpus.reading import Reading, ask, refuse
from dialasso.corpus.values import number_text, numbers

DAY = 86400
FIRST_DATE = 1e8  # 1973. Smaller times are offsets, which cannot order dialogues.
SERIAL_1970 = 25569
STAMP = (
    r"^(?<date>.*?)[ t,]*(?:(?<hour>\d{1,2}):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-6]\d(?:[.,]\d+)?))? ?(?<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?:(?<sign>[+-])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?)?$"
)
PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y%m%d")
ORDERED_DATES = {True: ("%d %m %Y", "%d %m %y"), False: ("%m %d %Y", "%m %d %y")}
WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")


def midnight(date: str, day_first: bool) -> float | None:
    spaced = re.sub(r"[-/., ]+", " ", WEEKDAY.sub("", date)).strip()
    for layout in (*PLAIN_DATES, *ORDERED_DATES[day_first]):
        with suppress(ValueError):
            return datetime.strptime(spaced, layout).replace(tzinfo=UTC).timestamp()
    return None


def is_time(value: str) -> bool:
    date = re.sub(r"[ t,]*\d{1,2}:\d\d.*$", "", value.lower())
    if not date or date.isdigit():
        return bool(re.fullmatch(r"\d{1,2}:\d\d:\d\d([.,]\d+)?", value))
    return any(midnight(date, order) is not None for order in ORDERED_DATES)


def midnights(frame: pl.DataFrame, name: str, dates: pl.Series, reading: Reading) -> pl.Series:
    """Logs have few distinct dates, so each is parsed once."""
    distinct = [date for date in dates.unique(maintain_order=True) if date]
    unread = next(
        (date for date in distinct if not is_time(f"{date} 0:00") and not date.isdigit()), None
    )
    if unread is not None:
        refuse(frame, name, dates == unread, "is not a time. Write it as 2024-01-31 14:05:00.")
    read = {order: {date: midnight(date, order) for date in distinct} for order in ORDERED_DATES}
    order = reading.settings.day_first
    if order is None:
        failures = {first: list(found.values()).count(None) for first, found in read.items()}
        dotted = all("." in date for date in distinct)
        order = dotted or failures[True] < failures[False]
        one_live_day = reading.known is not None and len(distinct) == 1
        if not any(failures.values()) and not dotted and not one_live_day:
            both = dates.is_in([date for date in distinct if read[True][date] != read[False][date]])
            ask(frame, name, both, "day_first", False, True)
    return dates.replace_strict(read[order] | {"": 0.0}, default=None, return_dtype=pl.Float64)


def from_numbers(values: pl.Series, frame: pl.DataFrame, reading: Reading) -> pl.Series:
    unit = reading.settings.time_unit
    if unit == "days":
        return ((values - SERIAL_1970) * DAY).round(3)
    if unit or not values.count():
        return values / 1000 if unit == "milliseconds" else values
    low, high = float(values.min()), float(values.max())  # type: ignore[arg-type]
    if (
        reading.known is None and low > 36526 and high < 51136
    ):  # the years 2000 to 2039, as serial dates
        ask(frame, values.name, values.is_not_null(), "time_unit", "days", "seconds")
    scale = next((scale for scale in (1e9, 1e6, 1e3) if high > FIRST_DATE * scale), 1)
    return values / scale if scale > 1 else values


def seconds(frame: pl.DataFrame, name: str, reading: Reading) -> pl.Series:
    values = frame[name]
    if values.dtype in (pl.Datetime, pl.Date):
        return values.dt.epoch("us") / 1e6
    if values.dtype == pl.Time:
        return values.cast(pl.Int64) / 1e9
    if values.dtype == pl.Duration:
        return numbers(frame, name, reading)
    text = None if values.dtype.is_numeric() else number_text(values)
    if text is None or not text.str.contains(r":|\w[-/.]\w+[-/.]\d|[a-z]{3}.* \d").any():
        found = numbers(frame, name, reading, ", or write times as 2024-01-31 14:05:00")
        return from_numbers(found.cast(pl.Float64), frame, reading)
    parts = text.str.extract_groups(STAMP).struct.unnest()
    short = (parts["date"] == "") & parts["second"].is_null() & parts["half"].is_null()
    refuse(frame, name, short, "may be hours or minutes. Write it as hours:minutes:seconds.")

    def part(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    half = pl.col("half")
    hour = (
        pl.when(half.is_null())
        .then(part("hour"))
        .otherwise(part("hour") % 12 + 12 * (half == "pm"))
    )
    zone = (60 * part("zone_hour") + part("zone_minute")) * (1 - 2 * pl.col("sign").eq_missing("-"))
    clock = parts.select(3600 * hour + 60 * (part("minute") - zone) + part("second")).to_series()
    found = midnights(frame, name, parts["date"], reading) + clock
    unread = text.is_not_null() & found.is_null()
    refuse(frame, name, unread, "is not a date with day and month in the order of the others.")
    undated = parts["date"] == ""
    if not undated.all():
        refuse(frame, name, undated, "has no date, and other rows have one. Add it.")
    return found.alias(name)
