"""The one benchmark command. It works in a scratch workspace, and should have the machine to itself."""

import argparse
import os
import tempfile
from importlib import import_module

import pandas as pd

SUITES = {
    "peers": "whole runs beside PyG and scikit-learn, with their accuracy",
    "simple": "the default MLGIB beside simple tools, on every kind of graph",
    "shapes": "commands, a study, a dense graph and 1,000 labels",
    "human": "20,000 nodes and 5 million weighted edges, from import to explanation",
    "kernels": "each hand-written kernel beside its library twin",
    "gpu": "the CUDA tests, then peers on the GPU",
    "scale": "a generated graph of Delve's size and a tenth of it",
    "features": "the command line, exports, projections and long lists",
    "browser": "the app in Chromium",
    "checks": "what the edge values track, the embeddings' worth, and a probe on spectral coordinates",
    "run_verdicts": "how often a run's verdicts fire on noise, and on a planted signal",
    "homophily": "SGIB beside a probe on the features alone, from homophily 0 to 1",
    "explanations": "contributions against real deletions, stable candidates, and applying a run",
    "ranking": "ranking from a list beside a random walk and logistic regression, and its speed",
    "list_verdicts": "how often the verdicts of Rank and Embeddings fire, without a signal and with one",
    "list_modules": "a list's shortlist beside its plain ranking, and how often random lists get modules",
    "missing": "hidden annotations, a later release of the labels, and 5,000 terms",
    "importing": "edge lists of 0.5 and 5 million rows",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    about = "; ".join(f"{name}: {text}" for name, text in SUITES.items())
    parser.add_argument("suite", nargs="?", default="peers", choices=SUITES, help=about)
    parser.add_argument("--device", default="auto")
    parser.add_argument(
        "--home", help="a workspace to keep; features and browser time the runs that scale left"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["GIBCORE_HOME"] = arguments.home or scratch
        rows = []
        for row in import_module(f"benchmarks.{arguments.suite}").run(arguments.device):
            rows.append(row)
            print(*(f"{v:.3g}" if isinstance(v, float) else v for v in row.values()), sep=" | ", flush=True)
    print(f"\n{pd.DataFrame(rows).to_string(index=False, float_format='{:.3g}'.format, na_rep='')}")


if __name__ == "__main__":
    main()
