"""What a rating's text means, and which scale the ratings lie on."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shillscope.core.arrays import Array, Bools, Floats
from shillscope.core.errors import InputError
from shillscope.data.scale import LIKES, MOST_LEVELS, Counts, Scale
from shillscope.io.reading.cells import MISSING, OUT_OF, STARS, VOTES, WITH_UNIT, numbers_of
from shillscope.io.reading.table import Blame

_LARGEST = 1e12
_ENOUGH_TO_TELL = 50


def parse_values(
    texts: pl.Series, counts: Array, not_rated: Sequence[str], scale: Scale | None, blame: Blame
) -> tuple[Floats, Scale | None]:
    """The rating, or else NaN, of the distinct `texts` that `counts` rows have, and the scale."""
    texts = texts.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    skipped = pl.Series([text.strip().lower() for text in not_rated], dtype=pl.String)
    numbers = numbers_of(texts)
    absent = texts.is_in([*MISSING, *skipped]).to_numpy() | (counts == 0)
    absent |= np.isin(numbers, numbers_of(skipped))
    if absent.all():
        return np.full(len(texts), np.nan), scale
    _refuse_thousands(texts, ~absent, blame)
    voted = texts.is_in(list(VOTES)).to_numpy() & ~absent
    binary = np.isin(numbers, (0, 1))
    are_votes = voted.any() and 2 * counts[voted | binary].sum() > counts[~absent].sum()
    if are_votes:
        votes = texts.replace_strict(VOTES, default=np.nan, return_dtype=pl.Float64).to_numpy()
        numbers = np.where(binary, numbers, votes)
    elif (worded := np.isnan(numbers) & ~absent).any():
        numbers[worded] = _with_units(texts, worded, blame)
    if (bad := ~(np.abs(numbers) < _LARGEST) & ~absent).any():
        raise blame(
            bad,
            "{} is not a rating. Correct it, or give it to --not-rated if it means no rating. "
            "If this is the wrong column, name the right one with --columns.",
        )
    numbers = np.where(absent, np.nan, numbers + 0.0)
    levels, total = np.unique(numbers[~absent]), counts[~absent].sum()
    if scale.is_counts if scale else _are_counts(numbers, levels, counts):
        if (numbers < 0).any():
            raise blame(numbers < 0, "{} is not a count. Correct it, or give it to --not-rated.")
        return np.where(numbers > 0, numbers, np.nan), Counts(1, 1)
    if scale is not None:
        return numbers, _given_scale(numbers, scale, blame)
    if len(levels) > 2:
        _refuse_codes(numbers, levels, counts / total, total, blame)
    elif len(levels) == 2 and levels[0] >= 3 and total >= _ENOUGH_TO_TELL:
        low, high = levels  # Dislike and like would be wrong for a file cut down to 4 and 5 stars.
        raise blame(
            numbers == low,
            f"every rating is {low:g} or {high:g}. If they are the top of a longer scale, add "
            f"--scale=1:{high:g}. If {{}} is a dislike, "
            f"add --scale={low:g}:{high:g}:{high - low:g}.",
        )
    return numbers, LIKES if are_votes else Scale.of(levels)


def shows_scale(values: Floats, scale: Scale) -> bool:
    """Whether a file of these ratings would be read on this scale with no options."""
    if scale.is_counts:
        return False
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) > 100 * MOST_LEVELS:
        return scale.step is None and not _are_counts(levels, levels, counts)
    texts = pl.Series(levels).cast(pl.String)
    try:
        return parse_values(texts, counts, (), None, lambda _, why: InputError(why))[1] in (
            scale,
            None,
        )
    except InputError:
        return False


def _are_counts(numbers: Floats, levels: Floats, counts: Array) -> bool:
    """Counts have a long tail. The largest value is ignored, as it may be a code like 99."""
    if len(levels) < 8 or levels[0] < 0 or levels[-2] <= 20:
        return False
    positive = numbers > 0
    median = np.quantile(numbers[positive], 0.5, weights=counts[positive], method="inverted_cdf")
    return bool(levels[-2] > 8 * median)


def _refuse_thousands(texts: pl.Series, present: Bools, blame: Blame) -> None:
    commas = texts.str.contains(",", literal=True).to_numpy() & present
    grouped = texts.str.contains(r"^-?[1-9][0-9]{0,2},[0-9]{3}$").to_numpy()
    large_or_dotted = texts.str.contains(r"^-?[0-9]{2,}$|\.").to_numpy() & present
    if commas.any() and grouped[commas].all() and large_or_dotted.any():
        raise blame(
            commas,
            "the comma in {} could mark decimals or thousands. "
            "Save the file with a decimal point and no thousands separators.",
        )


def _with_units(texts: pl.Series, chosen: Bools, blame: Blame) -> Floats:
    """Read `4 stars`, `4/5`, `80%`, `4 - good` and `★★★★`."""
    texts = texts.filter(chosen)
    number = texts.str.extract(WITH_UNIT)
    bases = texts.set(number.is_null(), None).str.extract(f"({OUT_OF}|%)").str.extract(r"(\d+|%)")
    if bases.drop_nulls().n_unique() > 1:
        odd = chosen.copy()
        odd[chosen] = (bases != bases.drop_nulls()[0]).fill_null(False).to_numpy()
        raise blame(odd, "{} is out of another total than other ratings. Put all on one scale.")
    stars = texts.str.count_matches("[★⭐]").to_numpy()
    return np.where(texts.str.contains(STARS).to_numpy(), stars, numbers_of(number))


def _given_scale(numbers: Floats, scale: Scale, blame: Blame) -> Scale:
    off = (numbers < scale.low) | (numbers > scale.high)
    if scale.step is not None:
        off |= np.abs(scale.snap(np.nan_to_num(numbers)) - numbers) > 1e-6
    if off.any():
        raise blame(
            off,
            f"{{}} is not on the scale {scale.low:g} to {scale.high:g}"
            f"{f' in steps of {scale.step:g}' if scale.step else ''}. "
            "Change --scale, or give the value to --not-rated if it means no rating.",
        )
    if scale.step is not None:
        return scale
    levels = np.append(numbers[~np.isnan(numbers)], (scale.low, scale.high))
    # Ratings of only 1 and 5, on a scale given as 1 to 5, are stars and not likes.
    if len(set(levels)) <= 3 and scale.span <= 100 and scale.low >= 0 and (levels % 1 == 0).all():
        return Scale(scale.low, scale.high, 1.0 if scale.span else None)
    return Scale.of(levels)


def _refuse_codes(
    numbers: Floats, levels: Floats, shares: Floats, total: int, blame: Blame
) -> None:
    """Stop at a value that is more likely a code for "not rated" than a rating."""
    for code, rest in ((levels[0], levels[1:]), (levels[-1], levels[:-1])):
        share = shares[numbers == code].sum()
        # Real ratings thin out towards 0, and leave no pile on it.
        near = shares[(numbers > 0) & (numbers <= max(1, rest[-1] / 5))].sum()
        piled = code == 0 < rest[0] and rest[-1] >= 4 and share > max(0.05, 3 * near, 15 / total)
        below = rest[0] > 0 and rest[-1] >= 3 and (code == -1 or (code == 0 and share > 0.5))
        far = abs(code) > max(10, 4 * np.abs(rest).max())
        full = rest[-1] in (5, 10) and np.isin(np.arange(1, rest[-1] + 1), rest).all()
        typing_slip = full and code > rest[-1] + 1 and share < 0.01
        if piled or below or far or typing_slip:
            counts = (
                " If they are counts, add --scale=counts." if code > 10 and rest[0] >= 0 else ""
            )
            many = f"{share:.0%} of the ratings are {{}}" if share >= 0.01 else "this rating is {}"
            raise blame(
                numbers == code,
                f"{many}, and the rest run from {rest[0]:g} to {rest[-1]:g}. "
                f"If it means no rating, add --not-rated={code:.12g}. If it is a real rating, "
                f"add --scale={levels[0]:.12g}:{levels[-1]:.12g}.{counts}",
            )
