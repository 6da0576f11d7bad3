"""`shillscope inject`"""

from pathlib import Path
from typing import Annotated

import typer

from shillscope.cli import attack_options as shared
from shillscope.cli.reading import RatingsFile, Reading, load, reads_ratings
from shillscope.cli.terminal import show


@reads_ratings
def command(
    file: RatingsFile,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write.")] = Path("injected"),
    attack: shared.Attacks = None,
    intent: shared.Intents = None,
    attack_size: shared.AttackSizes = None,
    filler_size: shared.FillerSizes = None,
    targets: shared.TargetCount = None,
    target: shared.TargetIds = None,
    segment_item: shared.SegmentItems = None,
    timing: shared.Timing = None,
    mask: shared.Masks = None,
    masked: shared.Masked = None,
    disguise: shared.Disguises = None,
    like_from: shared.LikeFrom = None,
    seed: shared.Seed = None,
    *,
    reading: Reading,
) -> None:
    """Write a labelled test set: your ratings with fake accounts among them.

    It plants one campaign for each attack, size and target: by default, an average attack of
    size 3% on one item. All users get new ids.

    Example: shillscope inject ratings.csv --attack bandwagon --attack-size 2% --out test-set
    """
    from shillscope.api.inject import FILES, inject
    from shillscope.core.outputs import check_output

    settings = shared.plan_settings(
        targets,
        target,
        attacks=attack,
        intents=intent,
        attack_sizes=attack_size,
        filler_sizes=filler_size,
        segment_items=segment_item,
        timing=timing,
        masks=mask,
        masked=masked,
        disguises=disguise,
        like_from=like_from,
        seed=seed,
    )
    check_output(out, FILES, [file])
    injection = inject(load(file, reading), **settings)
    injection.save(out)
    for name, goal, item, accounts in injection.campaigns.rows():
        show(f"Planted {accounts:,} accounts that {goal} item {item} ({name}).")
    show(f"Wrote {out / 'ratings.csv'} and {out / 'labels.csv'}.")
