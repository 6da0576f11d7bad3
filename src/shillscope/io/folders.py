"""Output that appears whole or not at all, and never replaces a file of the user's.

A manifest in each output folder holds the hash of every file that we wrote there. Only a file
that still has that hash is ours to replace or delete.
"""

import hashlib
import json
import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from shillscope.core.errors import InputError
from shillscope.core.logs import stage

FORMAT_VERSION = 1
MANIFEST = ".shillscope-manifest.json"
_STAGING = ".shillscope-staging"
_LOCK = ".shillscope-lock"

Inputs = Iterable[str | Path | Sequence[str | Path] | None]
Manifest = dict[str, dict[str, Any]]
"""For each file, the `kind` of run that wrote it and the hashes it may have."""


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_run(staging: Path, kind: str, /, **fields: Any) -> None:
    """Write `run.json`: the kind of run, the format and package versions, and `fields`."""
    from importlib.metadata import version

    run = {"format_version": FORMAT_VERSION, "kind": kind, "version": version("shillscope")}
    text = json.dumps(run | fields, indent=2, ensure_ascii=False, allow_nan=False, default=_plain)
    (staging / "run.json").write_text(text + "\n", encoding="utf-8")


def check_output(folder: str | Path, names: Iterable[str], inputs: Inputs = ()) -> None:
    """Refuse if the files `names` could not be written. Call it before the work starts."""
    folder, inputs = Path(folder), list(inputs)
    manifest = _read_manifest(folder)
    _check_writable(folder)
    for name in names:
        path = folder / name
        _check_writable(path.parent)
        if _is_input(path, inputs):
            raise InputError(f"Writing {path} would replace an input. Choose another --out folder.")
        if os.path.lexists(path) and not _is_ours(folder, name, manifest):
            reason = "has changed since shillscope wrote it"
            if name not in manifest:
                reason = "exists, and shillscope did not write it"
            raise InputError(f"{path} {reason}. Move it, or choose another --out folder.")


@contextmanager
def output_folder(folder: str | Path, inputs: Inputs = ()) -> Iterator[Path]:
    """Give an empty folder to write in. Its files move into `folder` if the block succeeds."""
    folder = Path(folder)
    work = folder / _STAGING  # Inside the folder, so that moves stay on one file system.
    with claim(folder):
        for remains in folder.glob(f"{_STAGING}*"):  # Of runs that were killed.
            shutil.rmtree(remains, ignore_errors=True)
        try:
            (staging := work / "new").mkdir(parents=True)
            with stage("Writing the results"):
                yield staging
                _publish(staging, folder, list(inputs))
        finally:
            with _uninterrupted():
                shutil.rmtree(work, ignore_errors=True)


@contextmanager
def claim(folder: Path, kind: str | None = None) -> Iterator[None]:
    """Keep other runs out of `folder`. Given a `kind` of run, refuse any other kind's results."""
    from filelock import FileLock, Timeout

    _check_writable(folder)
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    # The system frees the lock when its run dies. One thread may take it again.
    lock = FileLock(folder.resolve() / _LOCK, blocking=False, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another run is writing in {folder}. Wait for it, or choose another --out folder."
        ) from None
    try:
        if kind:
            _refuse_other_results(folder, kind)
        yield
    finally:
        with _uninterrupted():
            if lock.lock_counter == 1:
                with suppress(OSError):
                    (folder / _LOCK).unlink()
            lock.release()
            for path in created:
                with suppress(OSError):  # It holds the output.
                    path.rmdir()


def _refuse_other_results(folder: Path, kind: object) -> None:
    """Results mean something only beside their own `run.json`, and a folder has one."""
    for name, entry in _read_manifest(folder).items():
        if entry.get("kind") != kind and (folder / name).exists():
            raise InputError(
                f"{folder} holds the results of {entry.get('kind')}, such as {name}, and those of "
                f"{kind} would mix with them. Choose another --out folder."
            )


def _publish(staging: Path, folder: Path, inputs: Inputs) -> None:
    kind = read_json(staging / "run.json").get("kind")
    files = sorted(path for path in staging.rglob("*") if path.is_file())
    new: Manifest = {
        path.relative_to(staging).as_posix(): {"kind": kind, "sha256": [file_hash(path)]}
        for path in files
    }
    _refuse_other_results(folder, kind)
    check_output(folder, new, inputs)
    listed = _read_manifest(folder)
    old = {name: entry for name, entry in listed.items() if _is_ours(folder, name, listed)}
    leaving = [name for name in old if name in new or not _is_input(folder / name, inputs)]
    during = old | new
    for name in old.keys() & new.keys():
        during[name] = {"kind": kind, "sha256": old[name]["sha256"] + new[name]["sha256"]}
    after = {name: entry for name, entry in old.items() if name not in leaving} | new
    work = staging.parent
    # With both hashes listed while the files move, even a kill leaves a folder that we can reuse.
    for name, manifest in (("during", during), ("after", after)):
        (work / name).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
    with _uninterrupted():
        (work / "during").replace(folder / MANIFEST)
        _move_all(
            [(folder / name, work / "old" / name) for name in leaving]
            + [(staging / name, folder / name) for name in new]
        )
        (work / "after").replace(folder / MANIFEST)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or, if one fails, none."""
    for done, (source, target) in enumerate(moves):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
        except OSError:
            for home, moved in reversed(moves[:done]):
                moved.rename(home)
            raise


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and a polite kill until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: held.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, and --out names a folder. Choose another name.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You may not write in {nearest}. Choose another --out folder.")


def _is_input(path: Path, inputs: Inputs) -> bool:
    every = (p for one in inputs for p in ([one] if isinstance(one, str | Path) else one or ()))
    return path.exists() and any(os.path.exists(p) and path.samefile(p) for p in every)  # noqa: PTH110


def _is_ours(folder: Path, name: str, manifest: Manifest) -> bool:
    path = folder / name
    return (
        name in manifest
        and path.is_file()
        and not path.is_symlink()
        and path.resolve().is_relative_to(folder.resolve())
        and file_hash(path) in manifest[name]["sha256"]
    )


def _read_manifest(folder: Path) -> Manifest:
    return {
        name: entry
        for name, entry in read_json(folder / MANIFEST).items()
        if isinstance(entry, dict) and isinstance(entry.get("sha256"), list)
    }


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's, and paths and dates as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
