import rig
from pages import NASTY, Page, drawn_lines

import trueup
from trueup.report.changes import main_changes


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


def test_a_browser_draws_every_trace(fitted, tmp_path):
    assert drawn_lines(fitted.out / "report.html", tmp_path) == 2 * 3 * len(fitted.twin.joints)
