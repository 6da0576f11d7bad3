import os
import subprocess
import sys

import pytest

SLOW_JOB = """
import threading, time
threading.Thread(target=time.sleep, args=[600]).start()
raise KeyboardInterrupt
"""


def inspect(folder, failure=None, **environment):
    """Run the command in a new process. `failure` is code that takes the reader's place."""
    (folder / "ratings.csv").write_text("用户,item\na,x\n", encoding="utf-8")
    patch = f"import shillscope.cli.inspect as c; c.load = lambda *_: exec({failure!r})"
    code = f"{patch if failure else ''}\nfrom shillscope.cli.main import main; main()"
    return subprocess.run(
        [sys.executable, "-c", code, "inspect", folder / "ratings.csv"],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_text_that_the_terminal_cannot_show_is_spelt_out(tmp_path):
    result = inspect(tmp_path, PYTHONIOENCODING="ascii")
    assert result.returncode == 0
    assert r"\u7528\u6237" in result.stdout


@pytest.mark.parametrize(
    ("failure", "status", "words"),
    [
        ("raise OSError('No space left on device (os error 28)')", 2, "Free some space"),
        ("raise MemoryError", 2, "memory ran out"),
        (SLOW_JOB, 130, "Stopped."),
    ],
    ids=["disk", "memory", "ctrl-c"],
)
def test_a_run_that_cannot_finish_says_why_and_ends(tmp_path, failure, status, words):
    result = inspect(tmp_path, failure)
    assert result.returncode == status
    assert words in result.stderr
    assert "Traceback" not in result.stderr
