"""Outcomes as Markdown tables, and as the chart in the docs."""

from collections.abc import Iterable, Sequence
from html import escape

from benchmarks.contenders import ALL_PEERS
from benchmarks.throughput import Figure, Outcome

_STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2933 }
.back { fill: #fff } .ours { fill: #0f766e } .peer { fill: #9aa5b1 } .head { font-weight: 600 }
@media (prefers-color-scheme: dark) {
  text { fill: #e4e7eb } .back { fill: #0d1117 } .ours { fill: #2dd4bf } .peer { fill: #616e7c }
}
"""


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column is text, and the others are figures."""
    rule = ["---", *["---:"] * (len(head) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))


def comparison(outcomes: Sequence[Outcome]) -> str:
    """Each server's rate, then the latency and memory of Moorage and of the fastest peer."""
    names = [peer.name for peer in ALL_PEERS]
    raced = [outcome for outcome in outcomes if outcome.peers]
    rates = table(
        ["Requests a second", "Moorage", *names, "Lead", "Target"],
        (
            [
                each.workload.name,
                *map(_rate, (each.ours, *map(each.peers.get, names))),
                f"{each.lead:.1f}x",
                _verdict(each.lead, each.workload.target, "{:g}x"),
            ]
            for each in raced
        ),
    )
    costs = table(
        ["Moorage / fastest peer", "p99, ms", "Memory, MB"],
        (
            [
                each.workload.name,
                f"{each.ours.p99_ms:,.1f} / {each.peers[each.fastest_peer].p99_ms:,.1f}",
                f"{each.ours.memory_mb:,.0f} / {each.peers[each.fastest_peer].memory_mb:,.0f}",
            ]
            for each in raced
        ),
    )
    shares = table(
        ["Beside Moorage's own", "Requests a second", "Beside", "Share", "Target"],
        (
            [
                f"{each.workload.name}, beside {each.workload.base.name.lower()}",
                _rate(each.ours),
                _rate(each.base),
                f"{each.ours.rate / each.base.rate:.0%}",
                _verdict(each.ours.rate / each.base.rate, each.workload.share, "{:.0%}"),
            ]
            for each in outcomes
            if each.base and each.workload.base
        ),
    )
    return f"{rates}\n\n{costs}\n\n{shares}"


def scaling(outcomes: Sequence[Outcome]) -> str:
    return table(
        ["Work", "Requests a second", "Microseconds each"],
        (
            [each.workload.name, _rate(each.ours), f"{1e6 / each.ours.rate:,.0f}"]
            for each in outcomes
        ),
    )


def chart(outcomes: Sequence[Outcome]) -> str:
    """An SVG with two bars for each workload, scaled to the longer one."""
    raced = [outcome for outcome in outcomes if outcome.peers]
    height = 48 + 46 * len(raced)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 {height}" role="img">',
        "<title>Requests a second: Moorage and the fastest peer</title>",
        f'<style>{_STYLE}</style><rect class="back" width="840" height="{height}"/>',
        '<text class="head" x="12" y="24">Requests a second, on one core</text>',
    ]
    for row, each in enumerate(raced):
        top, peer = 44 + 46 * row, each.peers[each.fastest_peer]
        parts.append(f'<text x="12" y="{top + 21}">{escape(each.workload.name)}</text>')
        bars = [
            ("ours", top, each.ours, f"Moorage, {each.lead:.1f}x"),
            ("peer", top + 18, peer, each.fastest_peer),
        ]
        for kind, y, figure, label in bars:
            width = max(1, 380 * figure.rate / max(each.ours.rate, peer.rate))
            parts += [
                f'<rect class="{kind}" x="270" y="{y}" width="{width:.0f}" height="15" rx="2"/>',
                f'<text x="{276 + width:.0f}" y="{y + 12}">{_rate(figure)} {escape(label)}</text>',
            ]
    return "\n".join([*parts, "</svg>\n"])


def _rate(figure: Figure | None) -> str:
    return "" if figure is None else f"{float(f'{figure.rate:.3g}'):,.0f}"


def _verdict(value: float, target: float | None, form: str) -> str:
    return "" if target is None else form.format(target) + ("" if value >= target else ", missed")
