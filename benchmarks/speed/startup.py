"""Whole commands on MovieLens 100K, in seconds"""

from tempfile import TemporaryDirectory

from harness import command, data_file, header, row


def run():
    header("Command", "First run, compiling included", "Later runs")
    for name in ("--help", "inspect", "scan", "audit"):
        with TemporaryDirectory() as folder:
            arguments = [name] if name == "--help" else [name, data_file()]
            arguments += ["--out", f"{folder}/out"] if name in ("scan", "audit") else []
            runs = 2 if name == "audit" else 4
            cache = f"{folder}/cache"
            first, *later = (command(*arguments, NUMBA_CACHE_DIR=cache)[0] for _ in range(runs))
        row(f"`{name}`", f"{first:.2f}", f"{min(later):.2f}")
