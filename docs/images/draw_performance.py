"""Draws the performance page's chart from a benchmark run.

make bench ARGS='--json bench.json'
python -m docs.images.draw_performance bench.json
"""

import json
import sys
from pathlib import Path

# A title, the benchmark, and for each bar its label, its figure and whether it is ours.
PANELS = (
    (
        "First sync of 2,000 ConfigMaps to 2 members",
        "first-sync",
        (
            ("bare client", "bare client", False),
            ("syncer", "syncer, process start included", True),
            ("kubectl apply --server-side", "kubectl apply --server-side", False),
        ),
    ),
    (
        "From a change until a watch on the member shows the result (median)",
        "latency",
        (
            ("one direct write", "direct write seen by a watch", False),
            ("host update, both members", "host update on both members", True),
            ("member edit undone", "edit undone", True),
        ),
    ),
)
WIDTH, LABELS, LONGEST_BAR, ROW = 680, 210, 390, 26


def draw(figures):
    shapes, y = [], 0
    for title, benchmark, bars in PANELS:
        rows = {row["name"]: row for row in figures[benchmark]}
        largest = max(rows[name]["value"] for _, name, _ in bars)
        y += ROW + 4
        shapes.append(f'<text x="14" y="{y}" font-weight="bold">{title}</text>')
        for label, name, ours in bars:
            y += ROW
            value, unit = rows[name]["value"], rows[name]["unit"]
            length, fill = LONGEST_BAR * value / largest, "#1f6feb" if ours else "#9aa4af"
            shapes += [
                f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{label}</text>',
                f'<rect x="{LABELS}" y="{y - 14}" width="{length:.0f}" height="18" fill="{fill}"/>',
                f'<text x="{LABELS + length + 6:.0f}" y="{y}">{value:.1f} {unit}</text>',
            ]
        y += 8
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 12}"'
        ' font-family="sans-serif" font-size="13" fill="#1f2328">'
    )
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])


if __name__ == "__main__":
    run = json.loads(Path(sys.argv[1]).read_text())
    Path(__file__).with_name("performance.svg").write_text(draw(run["figures"]))
