"""The attack options that `audit` and `inject` share."""

from typing import Annotated, Any

import typer

from shillscope.core.catalog import ATTACKS
from shillscope.core.errors import InputError

Attacks = Annotated[
    list[str] | None,
    typer.Option(
        "--attack",
        metavar="NAME",
        help=f"{', '.join(ATTACKS.entries)}, or module:factory. Settings follow a colon.",
    ),
]
Intents = Annotated[
    list[str] | None,
    typer.Option("--intent", metavar="push|nuke", help="Raise the target, or sink it."),
]
AttackSizes = Annotated[
    list[str] | None,
    typer.Option("--attack-size", metavar="SIZE", help="Fake accounts per real user: 1% or 0.01."),
]
FillerSizes = Annotated[
    list[str] | None,
    typer.Option("--filler-size", metavar="SIZE", help="The share of items that a fake rates."),
]
TargetCount = Annotated[
    int | None, typer.Option("--targets", metavar="N", help="How many items to sample and attack.")
]
TargetIds = Annotated[
    list[str] | None, typer.Option("--target", metavar="ID", help="An item to attack.")
]
SegmentItems = Annotated[
    list[str] | None,
    typer.Option("--segment-item", metavar="ID", help="An item that the segment's users love."),
]
Masks = Annotated[
    list[str] | None,
    typer.Option("--mask", metavar="MASK", help="Apply a mask: theta=0.7,groups=3,fill=50%."),
]
Masked = Annotated[
    str | None, typer.Option("--masked", metavar="MASK", help="The mask that the file has already.")
]
Disguises = Annotated[
    list[str] | None,
    typer.Option("--disguise", metavar="plain|masked|full", help="How fakes imitate the mask."),
]
LikeFrom = Annotated[
    float | None,
    typer.Option("--like-from", metavar="RATING", help="Binarize: this rating or more is a like."),
]
Timing = Annotated[
    str | None,
    typer.Option("--timing", metavar="spread|burst", help="When fakes rate. Default: spread."),
]
Seed = Annotated[
    int | None, typer.Option("--seed", metavar="N", help="For every random draw. Default: 0.")
]


def plan_settings(
    target_count: int | None, target_ids: list[str] | None, **given: Any
) -> dict[str, Any]:
    """The options that were given, as `Plan`'s settings."""
    if target_count is not None and target_ids:
        raise InputError("Give --targets to sample items or --target to name them, not both.")
    given["targets"] = target_ids or target_count
    return {key: value for key, value in given.items() if value is not None}
