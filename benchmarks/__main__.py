"""`make bench`. Prints Markdown; with --write, puts it in docs/benchmarks.md with the chart."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence

from benchmarks import machine, report, sample, startup, streams, tokens, workloads
from benchmarks.contenders import ALL_PEERS
from benchmarks.throughput import Outcome, measure

DOCS = machine.ROOT / "docs"


def race(options: argparse.Namespace, chosen: Sequence[workloads.Workload]) -> list[Outcome]:
    peers = [peer for peer in ALL_PEERS if re.search(options.peers, peer.name, re.IGNORECASE)]
    chosen = [each for each in chosen if re.search(options.only, each.name, re.IGNORECASE)]
    outcomes = []
    for outcome in measure(chosen, peers, options.seconds, options.rounds):
        print(f"{outcome.workload.name}: {outcome.ours.rate:,.0f} a second", file=sys.stderr)
        outcomes.append(outcome)
    return outcomes


def beside_peers(options: argparse.Namespace) -> str:
    outcomes = race(options, workloads.COMPARED)
    if options.write:
        (DOCS / "images/benchmarks.svg").write_text(report.chart(outcomes))
    return report.comparison(outcomes)


SECTIONS: dict[str, Callable[[argparse.Namespace], str]] = {
    "peers": beside_peers,
    "scaling": lambda options: report.scaling(race(options, workloads.SCALING)),
    "streams": lambda options: streams.run(options.seconds, options.rounds),
    "tokens": lambda options: tokens.run(options.seconds, options.rounds),
    "sample": lambda options: sample.run(options.seconds, options.rounds),
    "startup": lambda options: startup.run(options.seconds, options.rounds),
}


def write(section: str, text: str) -> None:
    page = DOCS / "benchmarks.md"
    between = re.compile(rf"(?<=<!-- {section} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    page.write_text(between.sub(lambda _: f"\n{text}\n\n", page.read_text(), count=1))


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--only", default="", help="a pattern for the workloads to run")
    parser.add_argument("--peers", default="", help="a pattern for the peers to run")
    parser.add_argument("--seconds", type=float, default=2, help="the length of a round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--write", action="store_true", help="update the docs")
    options = parser.parse_args()
    if unknown := set(options.sections) - SECTIONS.keys():
        parser.error(f"there is no section {unknown.pop()}")
    if options.write and (options.only or options.peers):
        parser.error("--write needs whole sections, so drop --only and --peers")

    machine.take_the_load_core()
    print(machine.describe())
    for section in options.sections or SECTIONS:
        text = SECTIONS[section](options)
        print(f"\n{text}", flush=True)
        if options.write:
            write(section, text)


main()
