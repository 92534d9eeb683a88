import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
import rig

import trueup
from trueup.report.changes import main_changes

NASTY = "</script><img src=x onerror=alert(1)>"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem is None and data.strip():
            self.text.append((self.lasttag, data.strip()))


def test_the_verdict_comes_first_and_nothing_is_fetched(fitted):
    page = Page((fitted.out / "report.html").read_text())
    headings = [text for tag, text in page.text if tag in ("h1", "h2")]
    assert f"{1000 * fitted.validation.after.rmse:.1f} mrad" in headings[0]
    assert {"Held-out traces", "Spectra", "What each effect gained", "Parameters"} <= set(headings)
    links = {attributes.get(key) for _, attributes in page.tags for key in ("src", "href")}
    assert links == {None, "data:,"}


def test_the_main_changes_name_what_was_wrong(fitted):
    changes = {name: (old, new) for name, old, new, _ in main_changes(fitted)}
    assert changes["servo.*.kp"][0] == "300"
    assert "servo.*.delay" in changes
    assert not any(name.startswith("body.") for name in changes)


def test_users_names_stay_text(tmp_path):
    def stop(step, done):
        if step == "Servo dynamics":
            raise KeyboardInterrupt

    quoted = NASTY.replace("<", "&lt;")
    (tmp_path / "arm.xml").write_text(rig.arm_xml().replace('"elbow"', f'"{quoted}"'))
    log = rig.record(rig.arm_xml(), rig.sweep(0, 4), name=NASTY)
    trueup.fit(tmp_path / "arm.xml", log, out=tmp_path / "twin", progress=stop)
    page = Page((tmp_path / "twin" / "report.html").read_text())
    assert "img" not in [tag for tag, _ in page.tags]
    assert ("h3", NASTY) in page.text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_draws_every_trace(fitted, tmp_path):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync virtual-time-budget=5000 dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", f"--user-data-dir={tmp_path}", *(f"--{f}" for f in flags.split())]
    url = (fitted.out / "report.html").as_uri()
    drawn = subprocess.run([*command, url], capture_output=True, text=True, timeout=120).stdout
    lines = [tag for tag, attributes in Page(drawn).tags if attributes.get("class") == "js-line"]
    assert len(lines) == 2 * 3 * len(fitted.twin.joints)
