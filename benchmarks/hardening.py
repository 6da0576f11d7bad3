"""What `harden` gains with no options, on the half that confirms. Prints a Markdown table.

SHILLSCOPE_DATA=data python benchmarks/hardening.py
"""

import os
import time
from pathlib import Path

import shillscope as ss

FILES = {"MovieLens": "ml-100k/u.data", "FilmTrust": "filmtrust/ratings.txt"}

print("| Data | Model | Chosen | Median accounts | nDCG@10 | CPU seconds |\n" + "|---" * 6 + "|")
for name, file in FILES.items():
    ratings = ss.read_ratings(Path(os.environ["SHILLSCOPE_DATA"]) / file)
    for model in ("mf", "user-knn", "implicit-mf", "ease"):
        start = time.process_time()
        result = ss.harden(ratings, model)
        before, after = result.before, result.after
        costs = " to ".join(
            str(o["confirmed_cost"] or f"over {o['limit']}") for o in (before, after)
        )
        change = after["confirmed_ndcg"] / before["confirmed_ndcg"] - 1
        cells = name, f"`{model}`", f"`{after['option']}`", costs, f"{change:+.1%}"
        print("|", " | ".join(cells), f"| {time.process_time() - start:.0f} |", flush=True)
