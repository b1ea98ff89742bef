"""Runs this crate beside its peers, and prints a Markdown table. A missed speed-up is in bold.

The peers: `pip install -r requirements.txt`, and R with glmnet and mgcv.
"""

import argparse
from pathlib import Path

from common import use_one_thread


def main() -> None:
    use_one_thread()
    import accuracy
    import speed
    from workloads import DATASETS, MATRICES

    comparisons = [
        (speed.paths, "als abalone spam tall-1e4 tall-1e5 wide", 5),
        (speed.tall, "tall-1e6 logistic-1e6", 3),
        (speed.tuned, "tall-1e5", 3),
        (speed.predict, "tall-1e6", 2),
        (speed.threads, "tall-1e5:tuned spam:tuned tall-1e6", 7),
        (speed.growth, "tall-1e6 tall-1e7", 2),
        (speed.shapes, "als california tall-1e4", 15),
        (accuracy.accuracy, "als spam abalone california adult bike car", 2),
        (accuracy.multiclass, "waveform satimage vowel", 2),
        (accuracy.interactions, "california abalone bike", 2),
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMPARISON")
    for run, workloads, turns in comparisons:
        command = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        add = command.add_argument
        add("data", type=Path, help="the folder of the CSV files")
        add("workloads", nargs="*", default=workloads.split(), help=f"default: {workloads}")
        add("--turns", type=int, default=turns, help="for each program; its fastest counts")
        add("--no-peers", dest="peers", action="store_false", help="run this crate alone")
        add("--scaling", choices=["range", "quantile"], default="range", help="of paths")
    options = parser.parse_args()
    known = DATASETS if options.run.__module__ == accuracy.__name__ else MATRICES
    for workload in options.workloads:
        if workload.removesuffix(":tuned") not in known:
            parser.error(f"{workload} is not one of {', '.join(known)}")
    options.run(options)


if __name__ == "__main__":
    main()
