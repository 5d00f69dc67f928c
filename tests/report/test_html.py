"""The report as a page, read as markup and laid out by a browser."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from symbp.render.html import html_report
from symbp.render.html_math import mathml
from symbp.results import Assumed, FileReport, Remark, Slip, Witness

MARKUP = '"><img src=x onerror="document.title=1"><script>document.title=1</script>'
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MEASURE = """<script>
const box = e => e.getBoundingClientRect().toJSON(), all = s => [...document.querySelectorAll(s)];
document.body.dataset.found = JSON.stringify({
  title: document.title, images: all("img").length, text: document.body.innerText,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  fraction: [...document.querySelector(".formula mfrac").children].map(box),
  repairs: all(".repair").map(r => [box(r.closest(".step").querySelector(".formula")), box(r)]),
  tones: ["proved", "refuted", "undecided"].map(v => getComputedStyle(all(`.${v} .mark`)[0]).color),
});
</script>"""


def elements(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


@pytest.fixture
def marked_up(notes):
    """Markup wherever a file's text can reach the page."""
    page = notes(f"$a = {MARKUP}$", path=MARKUP)
    words, assumed = f"{MARKUP} $\\text{{{MARKUP}}}$", Assumed(MARKUP, MARKUP)
    witness = Witness(MARKUP, MARKUP, values={MARKUP: MARKUP})
    step = page.step(
        "a", MARKUP, "refuted", tag=MARKUP, reason=words, advice=words, condition=MARKUP,
        suggestion=rf"\operatorname{{{MARKUP}}}", rests_on=(assumed,), counterexample=witness,
    )  # fmt: skip
    slips = (Slip(page.find(MARKUP), words, MARKUP),)
    report = page.report(step, slips=slips, assumptions=(assumed,), remarks=(Remark(words),))
    return [report, FileReport(MARKUP, error=MARKUP)]


def test_every_step_is_marked_and_every_link_leads_to_one(story):
    found = elements(html_report([story]))
    steps = [a for _, a in found if a.get("class", "").startswith("step ")]
    assert [a["class"].split()[1] for a in steps] == [*(step.verdict for step in story.steps), "slip"]
    links = [a["href"] for tag, a in found if tag == "a"]
    assert links == ["#" + steps[n]["id"] for n in (2, 4)]
    assert [a["title"] for _, a in found if a.get("class") == "repair"] == ["a - y", "-g x_i", r"\eta g x_i"]


def test_the_page_is_self_contained_and_text_stays_text(story, marked_up):
    page = html_report([story, *marked_up])
    found = elements(page)
    assert not {tag for tag, _ in found} & {"script", "img", "link", "iframe"}
    assert not [key for _, a in found for key in a if key == "src" or key.startswith("on")]
    assert "url(" not in page and "@import" not in page


def test_a_formula_that_cannot_be_typeset_shows_its_source():
    assert mathml(r"\nonesuch{<b>") == r"<code>\nonesuch{&lt;b&gt;</code>"


def test_jupyter_shows_the_same_and_styles_nothing_else(story):
    shown = story._repr_html_()
    style, body = shown.split("</style>")
    assert re.findall("<math.*?</math>", body) == re.findall("<math.*?</math>", html_report([story]))
    selectors = re.findall(r"(?m)^ *([^\s@/*].*) \{", style)
    assert selectors and all(selector.startswith(".symbp") for selector in selectors)
    assert " id=" not in body


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
@pytest.mark.parametrize("width", [1280, 500])
def test_in_a_browser(story, marked_up, tmp_path, width):
    long = replace(story.steps[1], right=replace(story.steps[1].right, tex="+".join(["x_i y_j"] * 80)))
    page = html_report([story, replace(story, steps=(long,)), *marked_up])
    # Without its policy the page runs our measuring script, and would run any that a file had slipped in.
    path = tmp_path / "report.html"
    path.write_text(re.sub("<meta http-equiv.*", "", page).replace("</body>", MEASURE), encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        CHROMIUM,
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        f"--window-size={width},900",
    ]
    dom = subprocess.run(
        [*command, path.as_uri()], capture_output=True, timeout=90, check=True
    ).stdout.decode()
    found = json.loads(html.unescape(re.search('data-found="([^"]*)"', dom)[1]))

    assert found["title"].startswith("symbp check") and not found["images"] and MARKUP in found["text"]
    assert found["overflow"] <= 0
    numerator, denominator = found["fraction"]
    assert numerator["height"] > 0 and numerator["bottom"] <= denominator["top"]
    assert len(set(found["tones"])) == 3
    formula, repair = found["repairs"][0]
    assert repair["left"] >= formula["right"] if width > 1000 else repair["top"] >= formula["bottom"]


def test_several_files_are_listed_at_the_top(story):
    found = elements(html_report([story, FileReport(MARKUP, error=MARKUP)]))
    links = [attributes["href"] for tag, attributes in found if tag == "a"][:2]
    assert links == [f"#{attributes['id']}" for tag, attributes in found if tag == "h2"]
    assert not {"img", "script"} & {tag for tag, _ in found}


def test_a_prime_is_drawn_in_a_text_font():
    assert re.search("<mo [^>]*font-family:serif[^>]*>′</mo>", mathml("f'(x)"))
