"""Runs the problems, and fails on a fault or if 0.1% are not certified by default."""

import sys
from collections import Counter

from joblib import Parallel, delayed

from tests.stress.cases import draw
from tests.stress.judge import outcome


def main(first=0, last=20_000):
    counts, compared, seeds = Counter(), 0, range(first, last)
    outcomes = Parallel(-1, return_as="generator")(delayed(outcome)(draw(seed)) for seed in seeds)
    for seed, (verdict, detail) in zip(seeds, outcomes, strict=True):
        case = draw(seed)
        counts["named" if case.options else "default", verdict] += 1
        compared += verdict == "certified" and bool(detail)
        if verdict not in ("certified", "refused"):
            about = case.kind, case.kernel[0], case.X.shape, case.twist, case.options or ""
            print(seed, *about, verdict, detail[:200], flush=True)
    for (route, verdict), count in sorted(counts.items()):
        print(f"{route:8}{verdict:15}{count:6}")
    print(f"{compared} had their bounds compared with the optimum to 50 digits")
    by_default = sum(count for (route, _), count in counts.items() if route == "default")
    unsound = any(verdict.isupper() for _, verdict in counts)
    return unsound or counts["default", "not certified"] >= 1e-3 * by_default


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
