"""Run every check, and save a screenshot after each if a folder is named."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.browser.checks import CHECKS
from tests.browser.lab import notebook

with TemporaryDirectory() as scratch, notebook(Path(scratch)) as book:
    pictures = Path(sys.argv[1] if sys.argv[1:] else scratch)
    pictures.mkdir(exist_ok=True)
    for number, check in enumerate(CHECKS):
        print(check.__name__.replace("_", " "), flush=True)
        try:
            check(book)
        finally:
            book.page.screenshot(path=pictures / f"{number}-{check.__name__}.png")
print(f"All {len(CHECKS)} checks passed.")
