"""The tables and sentences that say what `harden` found."""

from functools import cached_property
from typing import Any

import polars as pl

from shillscope.auditing.tables import cost_quartiles
from shillscope.auditing.trials import Row
from shillscope.auditing.verdict import accounts
from shillscope.hardening.bench import CHOOSING, CONFIRMING, Bench
from shillscope.hardening.changes import Option, changed, label
from shillscope.hardening.choice import NONE
from shillscope.hardening.price import PRICES
from shillscope.report.words import count, listing, percent

_OPTIONS = {
    "option": pl.String,
    "chosen": pl.Boolean,
    **dict.fromkeys(("cost", "limit", "confirmed_cost"), pl.Int64),
    **PRICES,
    "days_to_evade": pl.Float64,
    "ratings_to_evade": pl.Int64,
    "attack": pl.String,
    "action": pl.String,
}


class Outcome:
    """`recommender` is the model with the chosen changes, or as it was if none helps."""

    def __init__(self, bench: Bench, chosen: Option, max_loss: float) -> None:
        self.ratings, self.plan, self.max_loss = bench.ratings, bench.plan, max_loss
        self._prices, self._costs, self._chosen = bench.prices, bench.costs, chosen
        self.original = bench.plan.recommenders[0]
        self.recommender = changed(self.original, chosen)

    @cached_property
    def options(self) -> pl.DataFrame:
        """A row for each option that was attacked. A null cost is over the limit."""
        rows = [self._row(option) for option, half in self._costs if half == CHOOSING]
        return pl.from_dicts(rows, _OPTIONS)

    @cached_property
    def costs(self) -> pl.DataFrame:
        """A row for each option and target."""
        return pl.concat(
            table.select(
                pl.lit(label(option)).alias("option"),
                pl.lit(half == CONFIRMING).alias("confirming"),
                *("target", "band", "outcome", "accounts", "attack", "hit_ratio", "note"),
            )
            for (option, half), table in self._costs.items()
        )

    def _row(self, option: Option) -> Row:
        patience, found = changed(self.original, option).patience, self._summary(option, CHOOSING)
        failures = self._costs[option, CHOOSING].filter(outcome="failed")["note"]
        return self._prices[option] | {
            "option": label(option),
            "chosen": option == self._chosen,
            "cost": found.get("median"),
            "limit": self.plan.account_limit(self.ratings),
            "confirmed_cost": self._summary(option, CONFIRMING).get("median"),
            "days_to_evade": patience.age or None,
            "ratings_to_evade": patience.length or None,
            "attack": found.get("attack"),
            "action": listing([change.action for change in option]) or "change nothing",
            "note": failures.first(),
        }

    def _summary(self, option: Option, half: int) -> Row:
        if (option, half) not in self._costs:
            return {}
        # A target that a change puts into the lists unattacked costs nothing.
        free = pl.col("outcome") == "already"
        costs = self._costs[option, half].with_columns(
            pl.col("outcome").replace("already", "found"),
            accounts=pl.when(free).then(0).otherwise("accounts"),
        )
        return next(iter(cost_quartiles(costs).filter(band="all").to_dicts()), {})

    @property
    def before(self) -> Row:
        return self.options.row(0, named=True)

    @property
    def after(self) -> Row:
        return self.options.filter("chosen").row(0, named=True)

    @property
    def verdict(self) -> str:
        """One sentence. Its figures are from the targets and users that did not choose."""
        before, after, name = self.before, self.after, self.original.label
        if self.costs["confirming"].n_unique() < 2:
            return "Too many targets are recommended already to say. Raise --targets or --reach."
        if not self.costs["accounts"].count():
            return f"Change nothing: no attack of up to {accounts(before['limit'])} bent {name}."
        if self._chosen == NONE:
            return (
                f"Nothing helps: no change that was tried makes {name} clearly dearer to attack "
                f"for at most {percent(self.max_loss)} of its accuracy."
            )
        change = after["confirmed_ndcg"] / before["confirmed_ndcg"] - 1
        return (
            f"Do this: {after['action']}; an attack then needs {self._needed(after)}, and "
            f"accuracy changes by {change:+.1%}."
        )

    @property
    def basis(self) -> str:
        targets = len(self.costs.filter(option="none", confirming=True))
        said = f"are medians over {targets} targets" if targets > 1 else "are those of one target"
        if self._chosen == NONE:
            return ""
        return (
            f"The costs {said}. The table of options has the targets and users that made the "
            "choice, and these figures are from others, so the two differ."
        )

    def _needed(self, row: Row, column: str = "confirmed_cost") -> str:
        """`12 accounts in place of 4`."""
        now, was, limit = row[column], self.before[column], row["limit"]
        needs = f"over {count(limit, 'account')}" if now is None else count(now, "account")
        if now == was:
            return f"{needs}, as before"
        return f"{needs} in place of {f'over {limit:,}' if was is None else f'{was:,}'}"

    @property
    def price(self) -> list[str]:
        """Who pays for the chosen changes."""
        before, after = self.before, self.after
        if self._chosen == NONE:
            return []
        newest = "newest" if self.ratings.times is not None else "least active"
        rarest = "newest" if self.ratings.times is not None else "least rated"
        said = [
            f"The lists hold {count(after['items_listed'], 'different item')} in place of "
            f"{before['items_listed']:,}, and the {rarest} items get "
            f"{percent(after['new_item_exposure'])} of the places in place of "
            f"{percent(before['new_item_exposure'])}."
        ]
        if cap := self.recommender.cap:
            said.append(
                f"An honest item also needs {count(cap.raters, 'rater')} to reach 10% of users, "
                f"and {cap.raters_for(0.01):,.0f} to reach 1%."
            )
        if before["new_user_ndcg"] is not None:
            said.append(
                f"For the {newest} users, nDCG@10 is {after['new_user_ndcg']:.3f} in place of "
                f"{before['new_user_ndcg']:.3f}, and {percent(after['new_user_ratings_kept'])} of "
                "their ratings count."
            )
        return said

    @property
    def evasions(self) -> list[str]:
        """What the attacker did to get round the steps that only ask for patience."""
        said = []
        for row in self.options.to_dicts():
            days, length = row["days_to_evade"], row["ratings_to_evade"]
            deeds = [f"waits {count(days, 'day')}"] if days else []
            deeds += [f"pads each profile to {count(length, 'rating')}"] if length else []
            if deeds:
                said.append(
                    f"Against {row['option']} the attacker {listing(deeds)}, and needs "
                    f"{self._needed(row, 'cost')}."
                )
        return said

    def to_dict(self) -> dict[str, Any]:
        """As `harden --json` prints it."""
        text = {"verdict": self.verdict, "price": self.price, "evasions": self.evasions}
        return text | {"options": self.options.to_dicts()}
