"""The pages and both UIs, in headless Chromium."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from harness import Result
from harness.report.summary import as_text
from harness.tracking.ui import MLFLOW_VARIABLES

pytestmark = pytest.mark.slow

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SEARCH = ("model=tree", "search.trials=4", "search.race=false", "cv.folds=2")
# In pixels on the screen, of every piece of text in a plot.
LETTER_SIZES = """[...document.querySelectorAll(".body svg text")].map(text => {
    const {a, b} = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
})"""


@pytest.fixture
def tab():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        tab = browser.new_page(viewport={"width": 1600, "height": 900})
        tab.set_default_timeout(90_000)
        yield tab
        browser.close()


@contextmanager
def ui(*words):
    argv = [sys.executable, "-m", "harness", "ui", "--json", *words]
    process = psutil.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        yield process, json.loads(process.stdout.readline() or pytest.fail(process.stderr.read()))
    finally:
        if process.poll() is None:
            process.terminate()
        process.communicate(timeout=30)


def test_in_a_notebook_the_reports_links_stay_in_the_report(run, tab, store):
    notebook = store / "notebook.html"
    notebook.write_text(Result(run("data=pima", *SEARCH))._repr_html_(), "utf-8")
    tab.goto(notebook.as_uri())
    report = tab.frame_locator("iframe")
    report.get_by_role("link", name="Predictions").click()
    assert tab.frames[1].url.startswith("about:srcdoc#")
    assert report.get_by_role("heading", name="Predictions", exact=True).is_visible()


def test_pages_work_offline_and_fit_the_window(run, cli, tab, awkward):
    pages = run(*awkward, *SEARCH).report, cli("explore", *awkward, "--json").json["report"]
    troubles = []
    tab.on("request", lambda r: r.url.startswith(("data:", "file:")) or troubles.append(r.url))
    tab.on("pageerror", lambda error: troubles.append(error))
    tab.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    for page in pages:
        for width in (1280, 400):
            tab.set_viewport_size({"width": width, "height": 900})
            tab.goto(Path(page).as_uri())
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert "年齢 <i>" in tab.inner_text("main")
            plots = [plot.bounding_box() for plot in tab.locator(".body > svg").all()]
            assert len(plots) > 8 and all(box["width"] > 250 for box in plots)
            assert min(tab.evaluate(LETTER_SIZES)) >= 7
    assert tab.locator(".card:visible").count() == 3  # skrub's script has run
    assert troubles == []


def test_links_land_on_the_study_and_ctrl_c_stops_everything(run, tab):
    study = run("data=pima", "name=wanted", *SEARCH)
    run("data=iris", "name=later", *SEARCH)
    with ui("wanted") as (process, links):
        tab.goto(links["trials"])
        tab.get_by_role("columnheader").filter(has_text="val_roc_auc").first.wait_for()
        names = tab.get_by_role("link", name="tree-00")
        assert names.first.inner_text() == f"tree-{study.winner.number:03}" and names.count() == 4
        assert tab.get_by_role("columnheader").filter(has_text="max_depth").first.is_visible()
        tab.goto(links["mlflow"].partition("#")[0] + "#/experiments")
        tab.get_by_role("link", name="wanted").first.click()
        tab.wait_for_url("**/runs?workflowType=machine_learning*")
        tab.goto("about:blank")
        tab.goto(links["report"])
        tab.frame_locator("iframe").get_by_text("Best trials").wait_for()
        tab.goto(links["optuna"])
        tab.get_by_text(study.optuna_name).first.wait_for()

        family = [process, *process.children(recursive=True)]
        sockets = [c for member in family for c in member.net_connections() if c.status == "LISTEN"]
        assert [c.laddr.ip for c in sockets] == ["127.0.0.1"] * 2
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert not any(member.is_running() for member in family)
        assert "Traceback" not in process.stderr.read()


def test_the_printed_mlflow_line_leads_to_runs_and_to_named_models(run, tab):
    study = run("data=pima", "name=wanted", *SEARCH)
    printed = shlex.split(re.search(r"mlflow ui .*", as_text(study))[0])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    argv = [sys.executable, "-m", *printed, "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    server = psutil.Popen(
        argv, env=os.environ | MLFLOW_VARIABLES, stderr=subprocess.PIPE, text=True
    )
    try:
        assert any("startup complete" in line for line in server.stderr)
        tab.goto(f"http://127.0.0.1:{port}/#/experiments")
        tab.get_by_role("link", name="wanted").first.click()
        tab.wait_for_url("**/runs?workflowType=machine_learning*")
        tab.get_by_role("link", name="Models", exact=True).first.click()
        tab.get_by_role("link", name=f"tree-{study.winner.number:03}").first.wait_for()
        tab.goto(f"http://127.0.0.1:{port}/#/models/wanted/versions/1")
        tab.get_by_text("Inputs (8)").click()
        tab.get_by_text("glucose (required)").wait_for()
        assert "(optional)" not in tab.inner_text("body")
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()
        server.communicate()


def test_a_tracking_server_is_linked_without_its_password(store):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        with ui(f"tracking.uri=http://ann:hunter2@{address}") as (process, links):
            assert links["mlflow"].startswith(f"http://{address}/#/experiments")
            assert "hunter2" not in str(links) and not process.children()


def test_a_taken_port_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("ui", f"mlflow_port={taken.getsockname()[1]}")
    assert done.status == 2 and "mlflow_port" in done.err
