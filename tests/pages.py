"""Reading a report as a browser does."""

import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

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


def drawn_lines(path, profile):
    """How many traces Chromium draws on a page."""
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync virtual-time-budget=5000 dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", f"--user-data-dir={profile}", *(f"--{f}" for f in flags.split())]
    drawn = subprocess.run([*command, path.as_uri()], capture_output=True, text=True, timeout=120)
    return sum(attributes.get("class") == "js-line" for _, attributes in Page(drawn.stdout).tags)
