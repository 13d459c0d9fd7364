"""Pronunciations: CMUdict, as the BSD-licensed pocketsphinx package ships it, or the user's own."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from dialasso.errors import InputError
from dialasso.files import FilePath
from dialasso.settings.base import tidy

Lexicon = dict[str, str]  # word -> its phones, separated by spaces


def read_lexicon(path: FilePath) -> Lexicon:
    """Lines of a word and its phones. A word's first line counts, and stress digits are dropped."""
    try:
        lines = tidy(Path(path).read_text(encoding="utf-8-sig")).splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the lexicon {path} as UTF-8 text: {error}") from None
    lexicon: Lexicon = {}
    for number, line in enumerate(lines, 1):
        fields = line.split(" #")[0].replace(",", " ").replace(";", " ").replace('"', " ").split()
        if not fields or line.startswith((";;;", "#")):
            continue
        if len(fields) == 1:
            raise InputError(
                f"{path}, line {number}: '{fields[0]}' has no phones. Add or remove it."
            )
        phones = " ".join([phone.rstrip("012") for phone in fields[1:]]).upper()
        lexicon.setdefault(fields[0].lower().split("(")[0], phones)
    if not lexicon:
        raise InputError(
            f"The lexicon {path} has no word. Give a word and its phones on each line."
        )
    return lexicon


@cache
def cmudict() -> Lexicon:
    package = distribution("pocketsphinx")
    return read_lexicon(str(package.locate_file("pocketsphinx/model/en-us/cmudict-en-us.dict")))
