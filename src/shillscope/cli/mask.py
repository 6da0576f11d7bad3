"""`shillscope mask`."""

import secrets
from pathlib import Path
from typing import Annotated

import typer

from shillscope.cli.reading import RatingsFile, Reading, load, reads_ratings
from shillscope.cli.terminal import progress_bar, show, tell

_FILES = ("ratings.csv", "report.html", "masks.csv", "masks.parquet", "run.json")


@reads_ratings
def command(
    file: RatingsFile,
    mask: Annotated[
        str,
        typer.Option(
            "--mask",
            metavar="MASK",
            help="theta, groups and fill. map=FILE gives each item's group.",
        ),
    ] = "theta=0.7,groups=3,fill=50%",
    like_from: Annotated[
        float | None,
        typer.Option(metavar="RATING", help="The lowest like. Default: above the midpoint."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Repeat the same flips. It is never written. Default: the system's entropy.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write.")] = Path("masked"),
    *,
    reading: Reading,
) -> None:
    """Write likes and dislikes under a privacy mask, and report what it leaks and costs.

    Example: shillscope mask ratings.csv --mask theta=0.7,groups=3,fill=50% --out masked
    """
    from shillscope.api.mask_study import mask_study
    from shillscope.core.outputs import check_output, output_folder, write_run
    from shillscope.core.seeds import stream
    from shillscope.privacy.mask import Mask
    from shillscope.ratings.write import write_ratings

    chosen = Mask.parse(mask)
    check_output(out, _FILES, [file])
    ratings = load(file, reading)
    chosen.check(ratings)
    votes = ratings.binarize(like_from)
    # The true votes are part of the key, so guessing a small seed replays nothing.
    key = secrets.randbits(128) if seed is None else seed
    secret = stream(key, "secret flips", chosen.label, votes.digest)
    reported = chosen.apply(votes, secret)
    # Under a known seed the study's figures would be a checksum, to test guessed flips against.
    study_seed = int(secret.integers(2**63))
    with progress_bar() as progress:
        study = mask_study(ratings, chosen, like_from=like_from, seed=study_seed, progress=progress)
    with output_folder(out, [file]) as staging:
        write_ratings(reported, staging / "ratings.csv")
        study.write(staging)
        write_run(staging, "mask", mask=chosen.label, like_from=like_from)
    for note in study.notes:
        tell(note)
    if votes.times is not None and reported.times is None:
        tell("Times are left out, since they would tell real votes from false ones.")
    show(study.page().headline)
    show(f"Wrote {out / 'ratings.csv'} (1 is a like, 0 a dislike) and {out / 'report.html'}")
