"""Telling the user how a table was read."""

from shillscope.data.ratings import Ratings
from shillscope.io.reading.cells import count_up
from shillscope.io.reading.columns import Long, possible_ratings
from shillscope.io.reading.roles import ROLES
from shillscope.io.reading.table import SourceTable, counted
from shillscope.io.reading.wide import Wide


def describe(
    table: SourceTable,
    layout: Long | Wide,
    ratings: Ratings,
    time_form: str,
    remarks: dict[str, str],
) -> tuple[str, dict[str, str]]:
    """The one line, and the same in full as label and text."""
    scale, columns = str(ratings.scale), _columns(table, layout, time_form)
    rated = isinstance(layout, Wide) or "rating" in layout.roles
    if rated and ratings.scale.is_clicks and not ratings.scale.is_counts:
        scale = f"every rating is {ratings.scale.low:g}, so they count as clicks"
    sizes = {"rating": len(ratings), "user": ratings.n_users, "item": ratings.n_items}
    size = "{} by {} on {}".format(*(counted(count, noun) for noun, count in sizes.items()))
    parts = "; ".join([size, scale, *remarks.values()])
    return f"Read {table.name} as {table.kind} ({columns}): {parts}.".replace("\n", " "), {
        "Source": table.name,
        "Format": f"{table.kind}, {'with a header' if table.names else 'no header'}",
        "Columns": columns,
        **{f"{noun.title()}s": f"{count:,}" for noun, count in sizes.items()},
        "Scale": scale,
        **remarks,
    }


def left_out(
    table: SourceTable, layout: Long | Wide, ratings: Ratings, counts: dict[str, int]
) -> dict[str, str]:
    """Remarks on the rows that `counts` has under each label, and on unused columns."""
    scale, place = ratings.scale, "cell" if isinstance(layout, Wide) else "row"
    rule = "the lower median is kept" if ratings.times is None else "the latest is kept"
    if scale.is_clicks:
        rule = "they add up" if scale.is_counts else "each pair counts once"
    unrated = "a weight or count of 0" if scale.is_counts else "an empty or 'not rated' rating"
    words = {
        "Repeats": ("repeated rating", f"of a user and item ({rule})"),
        "Not rated": (place, f"skipped for {unrated}"),
        "No time": ("rating", "without a time"),
        "Titles": (table.unit, "above the table skipped"),
        "Notes": (table.unit, "with only a note skipped"),
    }
    said = {
        k: f"{counted(counts[k], noun)} {text}" for k, (noun, text) in words.items() if counts[k]
    }
    if isinstance(layout, Long):
        free = [c for c in table.columns[:200] if c.position not in layout.positions]
        free = [column for column in free if not count_up(column.cells)]
        if unused := list(map(str, possible_ratings(free, bool(table.names)))):
            more = f" and {len(unused) - 5:,} more" * (len(unused) > 5)
            said["Unused"] = f"not used, but could be the rating: {', '.join(unused[:5])}{more}"
    return said


def _columns(table: SourceTable, layout: Long | Wide, time_form: str) -> str:
    if isinstance(layout, Wide):
        used = set(layout.positions)
        unused = [str(column) for column in table.columns if column.position not in used]
        text = f"wide: a row for each {layout.rows}, a column for each {layout.across}"
        text += f" but {', '.join(unused)}" if unused else ""
        text += f", users numbered by {table.unit}" if layout.key is None else ""
        return text + ("" if table.names else ", items numbered from 1")
    labels = {role: str(table.columns[position]) for role, position in layout.roles.items()}
    if "time" in labels:
        labels["time"] += f" and {labels['clock']}" if "clock" in labels else ""
        labels["time"] += f" as {time_form}" if time_form else ", empty"
    text = ", ".join(f"{role} = {labels[role]}" for role in ROLES if role in labels)
    return text.replace("column '", "'")
