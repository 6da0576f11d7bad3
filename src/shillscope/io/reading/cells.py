"""How ratings, votes and times are spelt, and what a few cells tell of their column."""

import re
from collections.abc import Callable, Iterable, Sequence
from statistics import median

import polars as pl

from shillscope.core.arrays import Floats


def _two_valued(ones: str, zeros: str) -> dict[str, float]:
    return dict.fromkeys(ones.split(","), 1.0) | dict.fromkeys(zeros.split(","), 0.0)


MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", *"-–—?.")
NO_TIMES = (*MISSING, "0000-00-00", "0000-00-00 00:00:00")
_TRUTHS = _two_valued(
    "true,t,yes,y,wahr,vrai,ja,oui,si,sí,verdadero", "false,f,no,n,falsch,faux,nein,non,falso"
)
VOTES = _TRUTHS | _two_valued(
    "like,liked,up,thumbs up,thumbs_up,thumbsup,upvote,positive,recommended,👍",
    "dislike,disliked,down,thumbs down,thumbs_down,thumbsdown,downvote,negative,not recommended,👎",
)
VERDICTS = _two_valued(
    "fake,spam,spammer,shill,fraud,attacker,bot",
    "genuine,real,authentic,legit,legitimate,normal,ham,not fake,not spam",
)
LABELS = _TRUTHS | VERDICTS

OUT_OF = r"(?:/|out of|of)\s*[0-9]+"
_NUMBER = r"[-+−]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?"
_is_number = re.compile(_NUMBER, re.IGNORECASE).fullmatch
WITH_UNIT = rf"^({_NUMBER})\s*(?:{OUT_OF})?\s*(?:stars?|★|%|[-–=:] ?[a-z ]+|\([a-z ]+\))?$"
STARS = "^[★⭐]+☆*$"
GROUPED = r"^(\d{1,3}(?:[,.'’\s]\d{3}){3,}|\d{3}(?:[,.'’\s]\d{3}){2})(?:[.,]\d+)?$"
"""Unix time with thousands separators. Three decimals match as a group, giving milliseconds."""
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE = rf"(?i)\d+[-./ 年]+\d\d?[-./, 月]+\d\d|\d{{4}}-\d\d-\d|\b({_MONTHS})[a-z]*\W+\d|{GROUPED}"


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_rating(cell: str) -> bool:
    cell = cell.strip().lower()
    return cell in VOTES or (len(cell) < 40 and bool(re.match(f"{WITH_UNIT}|{STARS}", cell)))


def mostly(test: Callable[[str], object], cells: Iterable[str]) -> bool:
    """Whether most cells that hold anything pass. One bad cell must not change a guess."""
    passed = [bool(test(cell)) for cell in cells if not is_missing(cell)]
    return 2 * sum(passed) > len(passed)


def are_times(cells: Sequence[str]) -> bool:
    return magnitude(cells) >= 1e7 or mostly(lambda c: len(c) < 50 and re.search(_DATE, c), cells)


def numbers_of(texts: pl.Series) -> Floats:
    """Each text's number, or NaN. A comma is a decimal mark."""
    plain = pl.first().str.replace(",", ".", literal=True).str.replace("−", "-", literal=True)
    return (
        texts.to_frame().select(plain.cast(float, strict=False)).to_series().to_numpy(writable=True)
    )


def sizes(cells: Iterable[str]) -> list[float]:
    """The numbers among the cells, less their signs."""
    return [float(c.replace(",", ".").lstrip("-+−")) for c in filter(_is_number, cells)]


def magnitude(cells: Iterable[str]) -> float:
    """The typical size of the numbers in a sample."""
    return median(sizes(cells) or [0.0])


def count_up(cells: Sequence[str], least: int = 10, starts: Iterable[int] = (0, 1)) -> bool:
    """Whether the cells count up in ones, by default for longer than ids would by chance."""
    runs = (list(map(str, range(start, start + len(cells)))) for start in starts)
    return len(cells) >= least and list(cells) in runs
