"""Run every benchmark, or the named ones. Each is a module of this package with a ``run()``."""

import argparse
import importlib
from pathlib import Path

NAMES = sorted(
    p.stem for p in Path(__file__).parent.glob("*.py") if "\ndef run(" in p.read_text("utf-8")
)

parser = argparse.ArgumentParser(
    description="Time svmforms against its peers. SVMFORMS_DATA names the folder of data sets."
)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
for name in parser.parse_args().names or NAMES:
    if name not in NAMES:
        parser.error(f"there is no benchmark {name!r}: choose from {', '.join(NAMES)}")
    importlib.import_module(f"benchmarks.{name}").run()
