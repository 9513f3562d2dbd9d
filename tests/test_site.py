"""The site in a real browser, built by the real command from generated results."""

import csv
import gzip
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import pairwise
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit
from urllib.request import urlopen
from xml.etree import ElementTree

import psutil
import pytest
from browser import chromium, see_every_chart, served, watched_page
from generated import SERIES, generate, make_repository
from playwright.sync_api import expect
from support import ROOT, Checkout, exported, make_cell, phasebench, run, workload_project

from phasebench.analysis.verdict import Why
from phasebench.errors import Status
from phasebench.model import phases
from phasebench.project import blocks
from phasebench.project.layout import Project
from phasebench.report.site import build
from phasebench.results.pairing import Pairing
from phasebench.results.result import Result, Subject
from phasebench.session.reporter import Reporter

pytestmark = pytest.mark.xdist_group("site")
HTML = "<img src=x onerror=\"alert(1)\"> & 'co'"
MACHINE, SUBJECT = f"=cmd|{HTML}", f"=1+1 </script>{HTML}"
STEPPED = "mlp.DeepMLP.time_steady('jax-jit')"
PLAIN_VERSION = "a1" * 32
WHY = f"Your code now traces {HTML}."
# The words and hashes on a page that start on one line and end on another.
BROKEN_WORDS = """() => {
  const texts = document.createTreeWalker(document.getElementById("drawn") ?? document.head, 4);
  const broken = [];
  while (texts.nextNode()) {
    for (const { 0: word, index } of texts.currentNode.data.matchAll(/\\w+/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      if (range.getClientRects().length > 1) broken.push(word);
    }
  }
  return broken;
}"""


def with_two_steps(number, cell, phase):
    stepped = cell.benchmark == "mlp.DeepMLP" and cell.backend_name in ("jax-jit", "numpy")
    return 1.5 if stepped and phase.name == "steady" and number >= 4 else 1


def add_plain_benchmarks(store, commits):
    """One doubles at the fifth commit, and the other always fails."""
    about = {"params": [], "param_names": [], "unit": "seconds", "version": PLAIN_VERSION}
    store.add_to_catalogue(dict.fromkeys(["old.time_sum", "old.time_broken"], about))
    for commit, value in zip(commits, [1, 1, 1, 1, 2, 2.004, 2.006, 2], strict=True):
        (path,) = store.files(SERIES.name, commit)
        stored = store.read(path)
        for name, *ending in (
            ("old.time_sum", {"result": value}, Status.OK),
            ("old.time_broken", {"result": None}, Status.FAILED, "it raised"),
        ):
            result = Result(Subject.stored(name, (), {}), *ending, version=PLAIN_VERSION)
            stored.current[result.subject.name] = result
        stored.write(path)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "a project"
    commits = make_repository(folder, [SUBJECT if n == 4 else f"Commit {n}" for n in range(8)])
    Checkout(folder).git("remote", "add", "origin", "git@github.com:own/repo.git")
    Checkout(folder).git("tag", "<img/src=x/onerror=alert(2)>", commits[2])
    store = generate(folder, commits, with_two_steps, profile="full")
    judgement = {"version": "1", "change": "slower", "ratio": 1.5, "low": 1.4, "high": 1.6}
    cells = {STEPPED: judgement | {"pairs": 7, "reason": "", "why": asdict(Why("program", WHY))}}
    add_plain_benchmarks(store, commits)
    doubled = {"version": PLAIN_VERSION, "ratio": 2, "low": 1.7, "high": 2.4, "pairs": 3}
    cells["old.time_sum()"] = judgement | doubled | {"reason": ""}
    store.add_pairing(SERIES.name, Pairing(*commits[3:5], 1, cells, {"jax": ["1.0", "1.1"]}))
    odd = SERIES.machine() | {"machine": MACHINE, "cpu": HTML}
    generate(folder, commits[3:5], lambda _, c, __: c.backend_name == "numpy", odd, "quick")
    path = store.files(SERIES.name, commits[-1])[0]
    stored, crashed = store.read(path), "mlp.DeepMLP.time_steady('nabla-compile')"
    fault = {"status": Status.CRASHED, "reason": f"its process died: {HTML}"}
    stored.current[crashed] = replace(stored.current[crashed], columns={"result": None}, **fault)
    stored.write(path)
    done = phasebench("site", cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    return Checkout(folder)


@pytest.fixture(scope="module")
def site(project):
    with served(project.path / ".asv/html") as address:
        yield address


def test_the_site_opens_on_the_answers_and_works_from_a_folder(page, project):
    page.goto((project.path / ".asv/html/index.html").as_uri())
    expect(page.locator(".lately")).to_contain_text("steady time is 1.50× slower")
    expect(page.locator("main")).to_contain_text("with the full profile")
    assert see_every_chart(page) >= page.locator(".answer .sentence").count() == 6
    page.get_by_role("link", name="See why").click()
    page.wait_for_url("**/detail.html*")
    assert see_every_chart(page) > 25
    assert page.locator(".picture img").evaluate("image => image.decode().then(() => true)")
    for text in (
        "JAX beats NumPy from n = 300",
        f"crashed mlp.DeepMLP(nabla-compile) steady: its process died: {HTML}",
        "numpy has only the plain loop",
        "The count is the number of vectors",
        "One warm stack, host",
        "The rolled loop, 200x300",
        "Generated CPU",
        "jax 1.0.0",
    ):
        expect(page.locator("main")).to_contain_text(text)
    page.get_by_role("link", name="History", exact=True).click()
    expect(page.locator("#drawn")).to_contain_text("steady time is 1.50× slower")
    page.get_by_role("link", name="Changes").click()
    page.get_by_label("Verdict").select_option("confirmed")
    expect(page.locator(".change:visible")).to_have_count(2)


def test_every_link_of_two_series_with_plain_benchmarks_leads_to_what_it_names(page, project, site):
    html = project.path / ".asv/html"
    # No page belongs to a commit.
    assert len(list(html.rglob("*.html"))) == 4 + 2 * 2
    loaded = {"index.html", *re.findall(r'"(static/[^"]+)"', (html / "index.html").read_text())}
    assert sum(len(gzip.compress((html / name).read_bytes(), 6)) for name in loaded) < 1_600_000
    pending, seen = [site, f"{site}commits.html?filter=old"], {}
    while pending:
        address = urlsplit(link := pending.pop())
        chosen = dict(parse_qsl(address.query))
        # Of the hundreds of cells and commits, one of each kind stands for the others.
        cell = chosen.get("cell", "").partition(".")[0] == "old"
        kind = address.path, chosen.get("series"), *chosen, cell, chosen.get("phase") == "steady"
        if not link.startswith(site) or kind in seen:
            continue
        seen[kind] = link
        if link.endswith(".xml"):
            assert urlopen(link).status == 200
            continue
        page.goto("about:blank")
        assert page.goto(link).ok
        if address.path.endswith(("history.html", "commits.html")):
            page.locator("#drawn > *").first.wait_for()
            expect(page.locator("#notice")).to_have_text("")
            for name in chosen.keys() & {"series", "cell", "phase"}:
                expect(page.locator(f"[name={name}]")).to_have_value(chosen[name])
        assert page.locator("img[src=x]").count() == 0
        assert page.locator(":target").count() == bool(address.fragment)
        if series := chosen.get("series") or "".join(re.findall(r"series/(.*)/", address.path)):
            header = page.eval_on_selector_all("header a", "all => all.map(each => each.href)")
            assert len(header) == 4 and all(series in each for each in header)
        found = "all => all.map(each => each.href ?? each.value)"
        listed = page.eval_on_selector_all("a, [data-navigate] option", found)
        pending += [urljoin(page.url, each) for each in listed]
    assert len({kind[1] for kind in seen} - {None}) == 2
    assert f"{site}feed.xml" in seen.values() and any("cell=old" in each for each in seen.values())


def test_a_plain_benchmark_keeps_its_step_and_its_failure(page, project, site):
    for name in ("index.html", "detail.html"):
        (path,) = (project.path / ".asv/html/series").glob(f"*generated*/{name}")
        page.goto(path.as_uri())
        expect(page.locator("#failing")).to_contain_text("failed old.time_broken steady: it raised")
    page.goto(f"{site}changes.html?text=old.time_sum")
    page.locator(".change:visible").get_by_role("link", name="History").click()
    expect(page.get_by_label("Cell")).to_have_value("old.time_sum")
    expect(page.locator("#drawn > ul")).to_contain_text("steady time is 2.0× slower")


def test_commits_divides_whole_figures_and_its_links_keep_the_commit(page, project, site):
    commit = project.git("rev-parse", "HEAD~1")
    page.goto(f"{site}commits.html?filter=old.time_sum&commit={commit}")
    # The two are 2.004 s and 2.006 s, which their three digits would put 1% apart.
    expect(page.locator("td")).to_have_text(["2 s", "2.01 s", "1.00×"])
    page.locator("tbody a").click()
    expect(page.locator(".key li").last).to_have_text(f"□ the commit {commit[:8]}")


def test_hovering_gives_units_and_only_a_confirmed_step_has_a_ring(page, site):
    page.goto(f"{site}history.html?cell=mlp.DeepMLP(jax-jit)")
    for title, text in (("Time", r"[\d.]+ .?s$"), ("Memory", r"191 MiB$")):
        chart = page.locator(".history", has_text=title)
        chart.scroll_into_view_if_needed()
        point = chart.locator(".point").nth(1).bounding_box()
        page.mouse.move(point["x"] + point["width"] / 2, point["y"] + point["height"] / 2)
        expect(chart.locator(".hovertext .nums")).to_have_text(re.compile(text))
    page.goto(f"{site}changes.html?text=DeepMLP")
    see_every_chart(page)
    shapes = "all => all.map(each => each.data.at(-1).marker.symbol[0])"
    drawn = page.locator(".change:visible .plot").evaluate_all(shapes)
    assert drawn == ["circle-open", "square-open"]


def test_the_feed_holds_the_confirmed_steps_alone(page, site):
    entry, _ = ElementTree.parse(urlopen(f"{site}feed.xml")).iterfind("{*}entry")
    assert entry.findtext("{*}title").startswith("mlp.DeepMLP(jax-jit) steady time is 1.50× slower")
    assert SUBJECT in entry.findtext("{*}summary")
    page.goto(site + entry.find("{*}link").get("href"))
    expect(page.locator(".change:target")).to_contain_text(WHY)


def choose_by_keyboard(page, picker):
    picker.focus()
    for key in ("Space", "ArrowDown", "Enter"):
        page.keyboard.press(key)
        page.wait_for_timeout(100)


def test_a_series_chosen_by_keyboard_is_shown_and_says_what_its_profile_leaves_out(page, site):
    page.goto(site)
    choose_by_keyboard(page, page.get_by_label("Series"))
    expect(page.locator("main")).to_contain_text(f"with the quick profile, on {HTML}")
    # That series has NumPy alone, and borrows nothing from the other.
    expect(page.locator("main")).to_contain_text(re.compile(r"A step takes [\d.]+ .s on numpy"))
    assert not re.search(r"on jax-jit", page.inner_text("main"), re.IGNORECASE)
    page.get_by_role("link", name="Detail and caveats").first.click()
    expect(page.locator('[id="eigh.Eigh"] .skips')).to_contain_text(
        re.compile("Not measured, because the quick profile .*numpy \\(n .*3000")
    )


def test_any_two_commits_stand_side_by_side(page, project, site):
    page.goto(f"{site}commits.html")
    expect(page.locator(".facts")).to_contain_text("Commit 7")
    choose_by_keyboard(page, page.locator("[name=commit]"))
    expect(page.locator(".facts dt").last).to_contain_text("Commit 6")
    page.get_by_label("Against").select_option(project.git("rev-parse", "HEAD~7"))
    expect(page.locator(".facts dt").first).to_contain_text("Commit 0")
    page.reload()
    expect(page.locator(".facts dt")).to_contain_text(["Commit 0", "Commit 6"])
    expect(page.locator("td", has_text="1.50×")).to_have_count(2)
    expect(page.locator("td a")).to_have_text(["confirmed step"] * 2)
    page.get_by_label("Phase").select_option("steady")
    expect(
        page.locator("tbody th", has_text="compile").filter(has_not=page.locator("a"))
    ).to_have_count(0)
    expect(page.locator("td a")).to_have_text(["confirmed step"] * 2)
    page.get_by_label("Series").select_option(label=MACHINE)
    lacking = project.git("rev-parse", "--short=8", "HEAD~1")
    expect(page.get_by_role("status")).to_contain_text(f"This series has not measured {lacking}")
    expect(page.locator(".facts")).to_contain_text(SUBJECT)


def test_a_figure_opens_its_history_where_a_step_leads_to_its_explanation(page, project, site):
    page.goto(site)
    page.get_by_role("link", name="Detail and caveats").first.click()
    page.get_by_text("The figures behind this").first.click()
    page.locator('[data-cell="mlp.DeepMLP(jax-jit)"] a:visible').first.click()
    expect(page.get_by_label("Cell")).to_have_value("mlp.DeepMLP(jax-jit)")
    expect(page.get_by_label("Phase")).to_have_value("steady")
    page.get_by_label("Phase").select_option("")
    expect(page.locator(".legend").first).to_contain_text(re.compile("setup.*compile.*steady"))
    ticks = page.locator(".history", has_text="Memory").locator(".ytick").all_text_contents()
    assert ticks and all(re.fullmatch(r"0|[\d.,]+ (MiB|KiB|B)", tick) for tick in ticks)
    commit = f"https://github.com/own/repo/commit/{project.git('rev-parse', 'HEAD~3')}"
    expect(page.locator("#drawn li a").first).to_have_attribute("href", commit)
    ring = page.locator(".history").first.locator(".trace").last.locator(".point").bounding_box()
    page.mouse.click(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
    expect(page.locator(".change:target")).to_contain_text(WHY)


def test_changes_are_filtered_and_link_to_their_commits(page, project, site):
    page.goto(f"{site}changes.html")
    assert see_every_chart(page) == 3
    page.get_by_label("Verdict").select_option("confirmed")
    page.get_by_label("Cell or commit").fill("JAX-jit")
    page.reload()
    change = page.locator(".change:visible")
    for text in ("1.50× slower", "jax 1.0 → 1.1", SUBJECT, "paired ratio 1.50 (1.40 to 1.60)"):
        expect(change).to_contain_text(text)
    commit = f"https://github.com/own/repo/commit/{project.git('rev-parse', 'HEAD~3')}"
    expect(change.get_by_role("link").first).to_have_attribute("href", commit)
    page.get_by_label("Phase").select_option("compile")
    expect(page.get_by_role("status")).to_have_text("Showing 0 of 3 steps.")
    page.get_by_label("Phase").select_option("steady")
    for text in (f"mlp {project.git('rev-parse', 'HEAD~3')}", "deepmlp jax-jit", STEPPED):
        page.get_by_label("Cell or commit").fill(text)
        expect(page.get_by_role("status")).to_have_text("Showing 1 of 3 steps.")
    change.get_by_role("link", name="History").click()
    expect(page.locator(".key li")).to_have_text(
        ["◯ a confirmed step: steady time is 1.50× slower"]
    )
    expect(page.locator(".legend li")).to_contain_text(["steady"])


def test_a_choice_made_before_the_script_arrives_counts(page, site):
    def choose_early(name, label, option):
        held = []
        page.route("**/site.js", lambda route: held.append(route), times=1)
        with page.expect_request("**/site.js"):
            page.goto(site + name, wait_until="commit")
        page.get_by_label(label).select_option(label=option)
        held[0].continue_()

    choose_early("changes.html", "Verdict", "confirmed")
    expect(page.get_by_role("status")).to_have_text("Showing 2 of 3 steps.")
    expect(page).to_have_url(f"{site}changes.html?verdict=confirmed")
    choose_early("index.html", "Series", MACHINE)
    expect(page.locator("main")).to_contain_text(f"on {HTML}")


def test_commits_are_chosen_by_typing_and_back_returns_to_the_previous_choice(page, project, site):
    page.goto(f"{site}commits.html")
    expect(page.locator(".facts dt").last).to_contain_text("Commit 7")
    series = page.get_by_label("Series").input_value()
    page.locator("[name=commit]").focus()
    page.keyboard.type(project.git("rev-parse", "--short=8", "HEAD~5"), delay=60)
    expect(page.locator(".facts dt").last).to_contain_text("Commit 2")
    expect(page.get_by_label("Series")).to_have_value(series)
    page.get_by_label("Filter").fill("deepmlp NUMPY")
    expect(page.locator("#drawn h2")).to_have_text(["mlp.DeepMLP"])
    expect(page.locator("tbody th a")).to_have_text(["numpy"])
    page.go_back()
    page.get_by_label("Filter").press_sequentially("deepmlp")
    for _ in range(3):
        page.keyboard.press("Backspace")
    expect(page).to_have_url(re.compile("filter=deep(&|$)"))
    page.go_back()
    expect(page.get_by_label("Filter")).to_have_value("")
    page.go_back()
    expect(page.locator(".facts dt").last).to_contain_text("Commit 7")
    page.goto(f"{site}commits.html?series=gone")
    expect(page.get_by_role("status")).to_contain_text("That series is not on this site")


def test_a_blank_or_a_mark_says_why_and_the_front_page_keeps_to_its_series(page, site):
    page.goto(site)
    expect(page.locator(".lately li")).to_contain_text(["is 1.50× slower", "looked 1.5× slower"])
    section = page.locator('[id="mlp.DeepMLP"]')
    expect(section.locator(".faults")).to_contain_text("1 result has no figure to use")
    expect(section.locator(".missing")).to_have_text(
        f"[1] Crashed: nabla-compile, as its process died: {HTML}."
    )
    expect(section.locator(".ranked td").first).to_have_text("jax-jit [1]")
    section.get_by_text("The figures of this answer").click()
    for text, reason in (
        ("–", "this backend compiles nothing"),
        ("crashed", "Steady, crashed: its"),
    ):
        section.locator("td summary", has_text=text).first.click()
        expect(section.locator("td details[open] span").last).to_contain_text(reason)
    see_every_chart(page)
    expect(section).to_contain_text("* marks a single sample")
    expect(section.locator(".key").first).to_have_text("A bar shows the range of its figure.")
    expect(section.locator(".key").last).to_have_text("◯ jax-jit breaks even with numpy")
    # Nothing is written inside a plot, where it could cover a curve.
    expect(page.locator(".annotation")).to_have_count(0)
    page.get_by_label("Series").select_option(label=MACHINE)
    expect(page.locator(".lately")).to_contain_text("No step was found")


def test_a_phone_in_the_dark(browser, project, site):
    with watched_page(browser, viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        html = project.path / ".asv/html"
        detail = str(next(html.glob("series/*generated*/detail.html")).relative_to(html))
        for name in ("index.html", detail, "commits.html", "history.html", "changes.html"):
            page.goto(site + name)
            page.locator(".trace, td").first.wait_for(state="attached")
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            cut_off = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
            assert page.eval_on_selector_all(".scroll", cut_off) == 0
            assert page.evaluate(BROKEN_WORDS) == [] or name != "commits.html"
            expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
        chart = page.locator(".step").first
        ticks = {
            tick.text_content(): tick.bounding_box() for tick in chart.locator(".xtick text").all()
        }
        assert len(ticks) > 1
        assert all(a["x"] + a["width"] < b["x"] for a, b in pairwise(ticks.values()))
        ring = chart.locator(".trace").last.locator(".point").bounding_box()
        own = ticks[project.git("rev-parse", "--short=8", "HEAD~3")]
        assert abs(ring["x"] + ring["width"] / 2 - own["x"] - own["width"] / 2) < 2


def test_several_processes_write_the_same_figures_and_a_new_commit_costs_one_block(
    tmp_path, monkeypatch
):
    folder = tmp_path / "p"
    commits = make_repository(folder, ["A commit"] * 201)
    generate(folder, commits[:200:50], profile="quick")
    found, read, real = Project.find(folder), [], blocks._read_block
    build.write_pages(found, tmp_path / "pooled", Reporter())
    shutil.rmtree(found.state / "site-blocks")
    monkeypatch.setattr(blocks, "map_in_order", lambda function, items, **_: map(function, items))
    monkeypatch.setattr(blocks, "_read_block", lambda *given: read.append(1) or real(*given))
    build.write_pages(found, tmp_path / "alone", Reporter())
    assert subprocess.call(["diff", "-r", tmp_path / "alone", tmp_path / "pooled"]) == 0
    generate(folder, commits[200:], profile="quick")
    build.write_pages(found, tmp_path / "alone", Reporter())
    assert len(read) == 4 + 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_build_that_is_stopped_leaves_no_process_and_no_traceback(tmp_path, ending):
    folder = tmp_path / "p"
    generate(folder, make_repository(folder, ["A commit"] * 200)[::10], profile="quick")
    command = [sys.executable, "-m", "phasebench", "site"]
    site = psutil.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, process_group=0)

    def is_at_work(process):
        with suppress(psutil.Error):
            return "popen_loky" in str(process.cmdline()) and process.cpu_times().user > 0.05

    while site.poll() is None and not (pool := list(filter(is_at_work, site.children()))):
        time.sleep(0.01)
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if ending is signal.SIGINT else os.kill)(site.pid, ending)
    assert "Traceback" not in site.communicate(timeout=60)[1]
    assert pool and not list(filter(is_at_work, pool))


def test_a_real_crash_timeout_and_skip_reach_the_terminal_and_the_pages(page, tmp_path):
    program = """
        import os, time
        endings = {"crashes": os.abort, "hangs": lambda: time.sleep(999)}
        endings.get(self.style, float)()
        return lambda x: x + x"""
    memory = "    def memory(self, framework):\n        return 2**50 * (self.style == 'huge')\n"
    styles = "style=['crashes', 'hangs', 'huge', 'works']"
    project = workload_project(tmp_path, styles, members=memory, program=program)
    done = project.phasebench("run", "-b", "time_steady", "--deadline=8")
    assert done.returncode == 2
    notes = [
        r"\[1\] Crashed: numpy \(crashes\), as its process died of SIGABRT",
        r"\[2\] Timeout: numpy \(hangs\), as it passed its deadline of 8 s",
        r"\[3\] Skipped: numpy \(huge\), as it needs",
    ]
    assert all(re.search(note, done.stdout) for note in notes), done.stdout
    page.goto((project.path / ".asv/html/index.html").as_uri())
    expect(page.locator(".ranked td").first).to_have_text("numpy (works) [1] [2] [3]")
    expect(page.locator(".missing")).to_contain_text(list(map(re.compile, notes)))
    page.get_by_role("link", name="See why").click()
    expect(page.locator(".faults > p")).to_have_count(2)
    page.get_by_role("link", name="History", exact=True).click()
    expect(page.locator("#drawn")).to_contain_text("crashed: its process died of SIGABRT")


def test_export_keeps_text_as_text(tmp_path):
    project = Checkout(tmp_path / "p")
    commits = make_repository(project.path, [SUBJECT])
    for machine in (SERIES.machine(), SERIES.machine() | {"machine": MACHINE}):
        generate(project.path, commits, machine=machine, profile="quick")
    rows = list(csv.DictReader(io.StringIO(project.phasebench("export").stdout)))
    assert {f"'{MACHINE}", SERIES.name} == {row["machine"] for row in rows}
    assert f"'{SUBJECT}" in {row["subject"] for row in rows}
    as_json = exported(project)
    assert len(as_json) == len(rows) and MACHINE in {row["machine"] for row in as_json}
    row = next(
        r
        for r in as_json
        if (r["workload"], r["phase"], r["status"]) == ("eigh.Eigh", "steady", "ok")
    )
    assert row["low"] < row["value"] < row["high"] and row["unit"] == "seconds"
    assert list(row["params"]) == ["n", "dtype", "data"]


def test_no_results_give_a_page_and_serve_listens_on_loopback(page, tmp_path):
    command = [sys.executable, "-m", "phasebench", "site", "--serve", "--port=0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as server:
        try:
            line = next(line for line in server.stdout if "Serving" in line)
            address = re.search(r"http://127\.0\.0\.1:\d+/", line)[0]
            # As a reader who leaves while it is loading.
            urlopen(f"{address}static/plotly.js").close()
            page.goto(address)
            expect(page.locator("h1")).to_have_text("No results yet")
            page.get_by_role("link", name="Changes").click()
            expect(page.locator("main")).to_contain_text("at least two measured commits")
        finally:
            server.terminate()
        assert "Traceback" not in server.stderr.read()


def test_no_written_file_depends_on_the_hash_seed(tmp_path):
    script = """
import pathlib, sys
from generated import generate
from phasebench.project.layout import Project
from phasebench.report.site.build import write_pages
from phasebench.results.result import Result, Subject
from phasebench.session.reporter import Reporter
folder = pathlib.Path(sys.argv[1])
generate(folder, sys.argv[2:], profile="quick")
write_pages(Project.find(folder), folder / "pages", Reporter())
"""
    commits = make_repository(tmp_path / "p", ["A commit"] * 2)
    for seed in "123":
        folder = shutil.copytree(tmp_path / "p", tmp_path / seed / "p")
        frozen = f"import time; time.time_ns = lambda: 10**18\n{script}"
        done = run(
            sys.executable, "-c", frozen, folder, *commits, cwd=ROOT / "tests", PYTHONHASHSEED=seed
        )
        assert done.returncode == 0, done.stderr
        for part in ("pages", ".asv/results"):
            assert subprocess.call(["diff", "-rq", tmp_path / "1/p" / part, folder / part]) == 0


def test_a_failed_build_leaves_the_site_and_asvs_pages_are_never_replaced(tmp_path, monkeypatch):
    folder = tmp_path / "p"
    generate(folder, make_repository(folder, ["Only"]), profile="quick")
    # As in a config that has both commands write to one folder.
    Checkout(folder).edit("asv.conf.json", ".asv/asv-html", ".asv/html")
    assert 'Set "html_dir"' in phasebench("site", cwd=folder).stderr
    before = shutil.copytree(folder / ".asv/html", tmp_path / "before")
    monkeypatch.setattr(build, "_copy_static", lambda target: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        build.build_site(Project.find(folder), Reporter())
    assert subprocess.call(["diff", "-r", before, folder / ".asv/html"]) == 0
    (folder / ".asv/html/asv.js").touch()
    assert ".asv/site." in phasebench("site", cwd=folder).stdout
    assert (folder / ".asv/html/asv.js").exists() and (folder / ".asv/site/index.html").exists()


def test_a_history_breaks_at_another_method_and_has_zeros_plug_ins_and_plain_benchmarks(
    page, tmp_path
):
    folder = tmp_path / "p"
    commits = make_repository(folder, ["A commit"] * 3)
    store = generate(folder, commits, profile="quick")
    store.add_to_catalogue({"old.track_size": {"params": [], "param_names": [], "unit": "kg"}})
    for number, commit in enumerate(commits):
        (path,) = store.files(SERIES.name, commit)
        stored = store.read(path)
        steady = stored.current[STEPPED]
        stored.current[STEPPED] = replace(
            steady, method_version=phases.METHOD_VERSION - (number == 0)
        )
        memory = "mlp.DeepMLP.track_program_memory('jax-jit')"
        stored.current[memory] = replace(stored.current[memory], columns={"result": 0})
        absent = replace(steady.subject, asv_params=("'my-jit'",), backend="my-jit")
        traits = {"backend": {"name": "my-jit", "framework": "my", "compiles_functions": True}}
        faster = Result.measured(
            make_cell("", "numpy"), phases.STEADY, [1e-5] * 5, environment=traits
        )
        plain = Result(Subject.stored("old.track_size", (), {}), {"result": -number}, Status.OK)
        for result in (replace(faster, subject=absent), plain):
            stored.current[result.subject.name] = result
        stored.write(path)
    assert phasebench("site", cwd=folder).returncode == 0
    html = (folder / ".asv/html").as_uri()
    page.goto(f"{html}/index.html")
    expect(page.locator('[id="mlp.DeepMLP"] .sentence')).to_contain_text("on my-jit")

    def drawn(cell, phase=""):
        page.goto(f"{html}/history.html?{urlencode({'cell': cell, 'phase': phase})}")
        page.locator(".history .trace").first.wait_for(state="attached")
        return page.locator(".history").first.evaluate("figure => figure.chart.curves[0].y")

    assert drawn("mlp.DeepMLP(jax-jit)", "steady") == [0.0005, None, 0.0005, 0.0005]
    assert drawn("mlp.DeepMLP(jax-jit)", "program_memory") == [0, 0, 0]
    assert drawn("old.track_size") == [0, -1, -2]
    page.goto(f"{html}/commits.html?against={commits[0]}&filter=DeepMLP+jax-jit&phase=steady")
    page.locator("td").last.get_by_text("–").click()
    expect(page.locator("td").last).to_contain_text(
        "differ in their inputs, their version or the method"
    )
