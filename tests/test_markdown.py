"""The Markdown report, as a CommonMark parser with tables reads it."""

import tomllib
from dataclasses import replace

from markdown_it import MarkdownIt

from phasebench.analysis.verdict import CellVerdict, Comparison, Moved, PinChange, Shift, Why
from phasebench.report.markdown import Hosted, comment, markdown

HOSTILE = "`` | <img src=x> [a](b) @someone\n```\n# title </details> \\"
HOSTED = Hosted("https://host/own/repo", "https://host/own/repo/actions/runs/9")


def finding(change, text="numpy", **fields):
    return CellVerdict("a.B.time_steady", {"backend": text}, "steady", change, **fields)


def why(text):
    return Why("python", text, [Moved(text, text, 1, 2)], [text], files=text)


def test_other_peoples_text_stays_text():
    comparison = Comparison(
        "a",
        "b",
        HOSTILE,
        [
            finding(Shift.LOST, HOSTILE, reason=HOSTILE, why=why(HOSTILE)),
            finding(Shift.SAME, HOSTILE, result_change=HOSTILE),
        ],
        {HOSTILE: HOSTILE},
        [PinChange(HOSTILE, HOSTILE, None)],
        [HOSTILE],
        HOSTILE,
        {HOSTILE: [HOSTILE]},
        unjudged={f"{HOSTILE}!": HOSTILE},
        removed=[HOSTILE],
        installed_from={"base": [HOSTILE]},
        unfollowed=[HOSTILE],
        settings_file=HOSTILE,
    )
    blocks = MarkdownIt().enable("table").parse(markdown(comparison))
    tokens = [token for block in blocks for token in block.children or [block]]
    assert {token.type for token in tokens if "someone" in token.content} == {
        "code_inline",
        "fence",
    }
    assert sum(token.type == "td_open" for token in tokens) == 2 * 8
    assert not {"link_open", "heading_open", "html_inline"} & {token.type for token in tokens}


def test_changes_come_first_and_the_rest_is_folded():
    figures = {"before": 0.001, "after": 0.0011, "ratio": 1.1, "low": 1.05, "high": 1.15}
    quiet = [finding(Shift.SAME, "numpy"), finding(Shift.UNSURE, "scipy", under_limit=True)]
    cells = [*quiet, finding(Shift.SLOWER, "jax-jit", **figures)]
    text = markdown(Comparison("a", "b", "the command", cells, pins=[PinChange("jax", "1", "2")]))
    visible, folded = text.split("<details>")
    assert visible.startswith("**phasebench regression: 1 slower.**")
    assert "| `a.B(jax-jit)` | steady | 1.00 ms | 1.10 ms | 1.10× | 1.05 to 1.15 |" in visible
    assert "jax 1 → 2" in visible
    assert "a.B(numpy)" in folded and "a.B(scipy)" in folded
    assert "the command" in folded


def test_the_largest_report_fits_a_github_comment():
    long = "`" * 9000
    cells = [finding(shift, long, reason=long, why=why(long)) for shift in Shift] * 30
    listed = {f"{n}{long}": long for n in range(300)}
    pins = [PinChange(long, "1", "2")] * 300
    many = [long] * 300
    unjudged = {f"other {name}": long for name in listed}
    everything = long, cells, listed, pins, many, long, {"head": many}, unjudged, many
    more = {"unfollowed": many, "installed_from": {"head": many}, "settings_file": long}
    text = markdown(Comparison("a", "b", *everything, **more), HOSTED)
    assert len(text) < 65_000
    assert "more are in the JSON report" in text
    assert "| lost |" in text


def test_the_headline_counts_cells_and_a_pass_says_no_more():
    steady = finding(Shift.SAME, at_most=1.012, under_limit=True)
    others = [replace(steady, phase=name, change=Shift.UNSURE) for name in ("setup", "compile")]
    comparison = Comparison("a", "b", "the command", [*others, steady], notes=["A note"])
    assert (
        comment(comparison, HOSTED)
        == "**phasebench pass: the benchmark is not more than 2% slower.**\n"
    )
    comparison.cells = [replace(each, change=Shift.SLOWER) for each in comparison.cells]
    assert comment(comparison, HOSTED).startswith("**phasebench regression: 1 slower.**")


def test_a_comment_links_lines_and_says_what_to_paste_and_names_no_folder_of_the_runner():
    found = Why("python", "It is in lib/model.py:21, and a.py:1", files=".asv/reports/why/x")
    cells = [finding(Shift.SLOWER, 'a"b', why=found, result_change="it differs")]
    paths = {"lib/model.py": "my src/lib/model.py", "a.py": "../../elsewhere"}
    text = comment(Comparison("b" * 40, "c" * 40, cells=cells, source_files=paths), HOSTED)
    tokens = [token for block in MarkdownIt().parse(text) for token in block.children or [block]]
    assert [token.attrs["href"] for token in tokens if token.type == "link_open"] == [
        f"{HOSTED.repository}/blob/{'c' * 40}/my%20src/lib/model.py#L21",
        HOSTED.run,
    ]
    assert ".asv" not in text
    pasted = tomllib.loads([token.content for token in tokens if token.type == "fence"][1])
    assert list(pasted["tool"]["phasebench"]["accept"]) == ['a.B(a"b) steady', 'a.B(a"b) result']
