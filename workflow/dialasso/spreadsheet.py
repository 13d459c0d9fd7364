"""CSV in which a user's text stays text when a spreadsheet opens it."""

import polars as pl

FORMULA = r"^\s*[=+\-@]|^[\t\r]"
NUMBER = r"^[+-]?\d+(\.\d+)?$"


def to_csv(table: pl.DataFrame) -> str:
    """Text that would be taken for a formula gets a leading apostrophe."""
    text = pl.col(pl.String)
    risky = text.str.contains(FORMULA) & ~text.str.contains(NUMBER)
    return table.with_columns(
        pl.when(risky).then("'" + text).otherwise(text).name.keep()
    ).write_csv()
