"""Names stay text in every output. Prometheus's labels are tested with the monitoring."""

import csv
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest

import inferprof

SHOWN = {
    name: name
    for name in ["</script><img src=x onerror=alert(1)>", "<!--<script>", "=cmd()", "a|b", "a/b", "배치"]
}
SHOWN |= {"two\nlines": r"two\nlines", "\x1b[2Jclear": r"\u{1b}[2Jclear"}


@pytest.fixture(autouse=True)
def recording(folder):
    with inferprof.record(folder, label="</title><b>"):
        for name in SHOWN:
            with inferprof.section(name, category=name):
                inferprof.annotate(**{name: name})
            inferprof.metric(name, 1)


def test_in_the_page(show, folder):
    page = show(folder, "--compare-to", folder)
    assert set(page.locator("#sections .branch button").all_inner_texts()) == set(SHOWN.values())
    for shown in SHOWN.values():
        page.locator("#sections").get_by_role("button", name=shown, exact=True).click()
        page.get_by_role("button", name="Show its longest call").click()
        assert page.inner_text(".detail strong") == shown
        assert page.locator(".detail dd").all_inner_texts()[-2:] == [shown, shown]
    assert page.locator("img, b").count() == 0 and page.locator("script").count() == 2
    assert "</title><b>" in page.title()


def test_in_the_terminal_and_in_files(cli, folder):
    terminal = cli("report", folder, "-o", "out", "-f", "svg").stdout
    assert all(shown in terminal for shown in SHOWN.values()) and "\x1b" not in terminal

    (table,), (markdown,) = Path("out").glob("*.csv"), Path("out").glob("*.md")
    cells = [row[0] for row in csv.reader(table.read_text().splitlines())]
    assert len(cells) == len(SHOWN) + 1 and "'=cmd()" in cells and "배치" in cells
    text = markdown.read_text()
    assert "<" not in text and "\x1b" not in text and r"| a\|b |" in text and "배치" in text

    pictures = [xml.parse(path).getroot() for path in Path("out").glob("*.svg")]
    assert len(pictures) == 2
    for picture in pictures:
        assert not [node for node in picture.iter() if node.tag.endswith(("script", "img"))]
        assert {"=cmd()", "a|b", "배치", r"two\nlines"} < set(picture.itertext())
