"""The site in a real browser, built by the real command and real asv from generated results."""

import csv
import io
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from urllib.parse import urljoin
from urllib.request import urlopen

import pytest
from browser import chromium, see_every_chart, served, watched_page
from playwright.sync_api import expect
from support import Checkout, exported, phasebench

from calibration.generated import SERIES, generate, make_repository
from phasebench.errors import Status
from phasebench.project.layout import Project
from phasebench.report.site import build
from phasebench.results.pairing import Pairing

pytestmark = pytest.mark.xdist_group("site")
HTML = "<img src=x onerror=\"alert(1)\"> & 'co'"
MACHINE, SUBJECT = f"=cmd|{HTML}", f"=1+1 </script>{HTML}"
STEPPED = "mlp.DeepMLP.time_steady('jax-jit')"


def with_two_steps(number, cell, phase):
    stepped = cell.benchmark == "mlp.DeepMLP" and cell.backend_name in ("jax-jit", "numpy")
    return 1.5 if stepped and phase.name == "steady" and number >= 4 else 1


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
    cells = {STEPPED: judgement | {"pairs": 7, "reason": ""}}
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


def test_the_front_page_works_from_a_folder(page, project):
    page.goto((project.path / ".asv/html/index.html").as_uri())
    assert see_every_chart(page) > 25
    assert page.locator(".picture img").evaluate("image => image.decode().then(() => true)")
    for text in (
        "jax-jit overtakes scipy at n of about 200",
        f"crashed mlp.DeepMLP(nabla-compile): its process died: {HTML}",
        "Skipped on nabla-compile: nabla has no eigh",
        "Generated CPU",
        "jax 1.0.0",
    ):
        expect(page.locator("main")).to_contain_text(text)
    page.get_by_role("link", name="Changes").click()
    page.get_by_label("Verdict").select_option("confirmed")
    expect(page.locator(".change:visible")).to_have_count(1)


def test_every_page_opens_and_every_link_leads_somewhere(page, project, site):
    html = project.path / ".asv/html"
    ours = [path for path in html.rglob("*.html") if path.parent.name != "asv"]
    assert len(ours) == 2 + (8 + 1) + (2 + 1)
    links = set()
    for path in ours:
        page.goto(site + str(path.relative_to(html)))
        assert page.locator("img[src=x]").count() == 0
        found = "all => all.map(each => each.href ?? each.value)"
        listed = page.eval_on_selector_all("a, [data-navigate] option", found)
        links |= {urljoin(page.url, link).partition("#")[0] for link in listed}
    for link in (link for link in links if link.startswith(site)):
        assert urlopen(link).status == 200
    assert f"{site}asv/regressions.xml" in links


def test_the_pickers_keep_their_state_in_the_url(page, site):
    page.goto(site)
    page.get_by_label("Commit").select_option(index=3)
    expect(page.locator(".facts")).to_contain_text(SUBJECT)
    page.get_by_label("Series").select_option(label=MACHINE)
    expect(page.locator(".facts")).to_contain_text(f"CPU{HTML}")
    page.goto(page.url)
    expect(page.locator(".facts")).to_contain_text(SUBJECT)
    # That series has NumPy alone, and borrows nothing from the other.
    expect(page.locator("main")).to_contain_text(re.compile(r"numpy takes [\d.]+ .s a call\."))
    assert not re.search(r"jax-jit (is|takes|overtakes)", page.inner_text("main"))
    assert see_every_chart(page)
    page.get_by_label("Commit").focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".facts")).to_contain_text(SUBJECT)
    page.keyboard.press("Enter")
    expect(page.locator(".facts")).to_contain_text("Commit 3")


def test_changes_are_filtered_and_link_to_their_commits(page, project, site):
    page.goto(f"{site}changes.html")
    assert see_every_chart(page) == 2
    page.get_by_label("Verdict").select_option("confirmed")
    page.get_by_label("Cell or commit").fill("JAX-jit")
    page.reload()
    change = page.locator(".change:visible")
    for text in ("1.50× slower", "jax 1.0 → 1.1", SUBJECT, "paired ratio 1.500 (1.400 to 1.600)"):
        expect(change).to_contain_text(text)
    commit = f"https://github.com/own/repo/commit/{project.git('rev-parse', 'HEAD~3')}"
    expect(change.get_by_role("link").first).to_have_attribute("href", commit)
    page.get_by_label("Phase").select_option("compile")
    expect(page.get_by_role("status")).to_have_text("Showing 0 of 2 steps.")
    page.get_by_label("Phase").select_option("steady")
    change.get_by_role("link", name="Whole graph").click()
    page.locator("#main-graph canvas").first.wait_for()
    expect(page.locator("#title")).to_have_text("mlp.DeepMLP.time_steady")


def test_a_choice_made_before_the_script_arrives_counts(page, site):
    def choose_early(name, label, option):
        held = []
        page.route("**/site.js", lambda route: held.append(route), times=1)
        with page.expect_request("**/site.js"):
            page.goto(site + name, wait_until="commit")
        page.get_by_label(label).select_option(label=option)
        held[0].continue_()

    choose_early("changes.html", "Verdict", "confirmed")
    expect(page.get_by_role("status")).to_have_text("Showing 1 of 2 steps.")
    expect(page).to_have_url(f"{site}changes.html?verdict=confirmed")
    choose_early("index.html", "Series", MACHINE)
    expect(page.locator(".facts")).to_contain_text(f"CPU{HTML}")


def test_a_figure_opens_its_own_graph_in_asvs_viewer_where_names_stay_text(page, site):
    page.goto(site)
    page.get_by_label("Series").select_option(label=MACHINE)
    expect(page.locator(".facts")).to_contain_text(f"CPU{HTML}")
    section = page.locator('[id="eigh.Eigh"]')
    section.locator("summary").first.click()
    section.locator("tbody tr").nth(2).get_by_role("link").first.click()
    page.locator("#main-graph canvas").first.wait_for()
    chosen = page.locator("#graphdisplay-navigation a.active")
    expect(chosen.filter(has_text=re.compile("^100$"))).to_have_count(1)
    expect(chosen.filter(has_text=re.compile("^10$"))).to_have_count(0)
    expect(chosen.filter(has_text=MACHINE)).to_have_count(1)
    chosen.filter(has_text=MACHINE).hover()
    for tab, ready in (
        ("Benchmark list", "#summarylist-body tbody tr"),
        ("Regressions", "#regressions-body tbody tr"),
        ("Benchmark grid", "#summarygrid-display canvas"),
    ):
        page.get_by_role("link", name=tab).click()
        page.locator(ready).first.wait_for(state="attached")
        assert page.locator("img[src=x]").count() == 0
    page.goto(f"{site}asv/index.html#mlp.DeepMLP.time_steady")
    expect(page.locator("#main-graph")).to_contain_text("<img/src=x/onerror=alert(2)>")
    page.get_by_role("link", name="Findings").click()
    expect(page.locator("h1")).to_have_text("Findings")


def test_a_phone_in_the_dark(browser, site):
    with watched_page(browser, viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        for name in ("index.html", "changes.html"):
            page.goto(site + name)
            page.locator(".trace").first.wait_for(state="attached")
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")


def test_several_processes_write_the_same_pages(project, tmp_path, monkeypatch):
    found = Project.find(project.path)
    monkeypatch.setattr(build, "COMMITS_WORTH_A_POOL", 3)
    build.write_pages(found, tmp_path / "pooled", tmp_path)
    differences = ["diff", "-r", "--exclude=asv", project.path / ".asv/html", tmp_path / "pooled"]
    assert subprocess.call(differences) == 0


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


def test_one_commit_without_npm_and_then_a_failed_build(page, tmp_path):
    folder = tmp_path / "p"
    store = generate(folder, make_repository(folder, ["Only"]), profile="quick")
    with served(tmp_path) as nothing_there:
        done = phasebench("site", cwd=folder, npm_config_registry=nothing_there)
    assert done.returncode == 0 and "asv's pages keep their CDN links" in done.stderr
    html = folder / ".asv/html"
    assert "https://code.jquery.com" in (html / "asv/index.html").read_text()
    page.goto((html / "index.html").as_uri())
    assert see_every_chart(page)

    before = shutil.copytree(html, tmp_path / "before")
    # asv refuses a benchmark with fewer names than parameters.
    name, about = next(iter(store.catalogue().items()))
    store.add_to_catalogue({name: about | {"param_names": []}})
    with served(tmp_path) as nothing_there:
        done = phasebench("site", cwd=folder, npm_config_registry=nothing_there)
    assert done.returncode == 2 and "asv could not build its pages" in done.stderr
    assert subprocess.call(["diff", "-r", before, html]) == 0
