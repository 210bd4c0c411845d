"""The report's figures, and the page itself in headless Chromium."""

import shutil

import pytest
from sacrebleu import corpus_bleu, sentence_chrf

from hybridmt.evaluation.catalogue import HEADLINE, choose_metrics
from hybridmt.evaluation.inputs import Cost, EvaluationSet, Output
from hybridmt.evaluation.keyphrases.matching import KeyPhrases
from hybridmt.evaluation.report.breakdowns import by_sentence_length, by_word_frequency
from hybridmt.evaluation.report.page import StudyText, short_names, write_report
from hybridmt.evaluation.results import Comparison, Resampling
from hybridmt.text.glossary import Glossary
from hybridmt.text.languages import Pair

MARKUP = '</script><img src=x onerror="window.ran=1"><b>bold</b> <!-- &amp; {{ 7 * 7 }}'
REFERENCE = [f"the old dog number {number} sleeps in the garden" for number in range(57)]
REFERENCE += ["😀😀 a red fox runs away", "a green frog jumps very high", MARKUP]
GOOD = [*REFERENCE[:58], "nothing at all", MARKUP]
POOR = [line.replace("garden", "yard") for line in REFERENCE[:57]] + ["zebra", *REFERENCE[58:]]


def comparison(outputs, reference=REFERENCE, name="test", **extras):
    test = EvaluationSet(
        name, Pair("de", "en"), [f"Satz {line}" for line in reference], [reference], **extras
    )
    return Comparison(test, outputs, choose_metrics(HEADLINE), Resampling(200, 200), every_pair=True)


def test_length_groups_score_as_their_own_corpora():
    reference = ["a b c d e"] * 12 + ["a b c d e f g h"] * 12
    output = ["a b c d x"] * 12 + ["a b c d e f g"] * 12
    found = by_sentence_length(comparison([Output("one", output)], reference))
    assert (found.labels, found.sizes) == (["5", "8"], [12, 12])
    expected = [corpus_bleu(output[half], [reference[half]]).score for half in (slice(12), slice(12, 24))]
    assert [scores[0] for scores in found.scores] == pytest.approx(expected)


def test_word_f1_is_grouped_by_the_references_frequencies():
    found = by_word_frequency(comparison([Output("one", ["a a a b", "x"])], ["a b", "a c"]))
    assert (found.labels, found.sizes, found.scores) == (["1", "2"], [2, 2], [[pytest.approx(200 / 3)], [40]])


def test_only_long_names_lose_what_they_share():
    assert short_names(["newstest2019.online-B.0.de-en", "newstest2019.JHU.6809.de-en"]) == [
        "online-B.0",
        "JHU.6809",
    ]
    assert short_names(["a.txt", "b.txt"]) == ["a.txt", "b.txt"]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
    executable = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not executable:
        pytest.skip("needs Chromium on PATH")
    with (
        api.sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=executable, args=["--disable-gpu", "--disable-quic"]
        ) as running,
    ):
        yield running


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and fails the test if the page logs anything or asks for anything but itself."""
    path, noise = tmp_path / "report.html", []
    with browser.new_page() as page:
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.on("request", lambda request: request.url == path.as_uri() or noise.append(request.url))

        def show(*results, study=None):
            write_report(results, path, study)
            page.goto(path.as_uri())
            page.wait_for_selector(".sentence")
            return page

        yield show
    assert noise == []


@pytest.fixture
def page(show):
    outputs = [
        Output("poor", POOR),
        Output("good", GOOD, Cost(2.0, 5_000_000, 900.0, 2)),
        Output("other", ["llama", *POOR[1:]]),
    ]
    phrases = KeyPhrases(REFERENCE, ["red .*? runs", "garden"])
    return show(comparison(outputs, given_keyphrases=phrases, categories=["dogs"] * 57 + ["wild"] * 3))


def lines_shown(page):
    return page.locator(".sentence").evaluate_all("cards => cards.map((card) => Number(card.dataset.line))")


def test_searching_finds_literal_text_in_any_version(page):
    for query, expected in [("RED fox", [58]), ("zebra", [58]), ("llama", [1]), ("7 * 7", [60]), (".*", [])]:
        page.fill("#search", query)
        assert lines_shown(page) == expected
        assert bool(page.locator(".found").count()) == bool(expected)


def test_sorting_follows_sentence_chrf(page):
    lead = [
        sentence_chrf(a, [r]).score - sentence_chrf(b, [r]).score
        for a, b, r in zip(GOOD, POOR, REFERENCE, strict=True)
    ]
    page.select_option("#sort", "a")
    assert lines_shown(page)[0] == lead.index(max(lead)) + 1 == 58
    page.select_option("#sort", "b")
    assert lines_shown(page)[0] == lead.index(min(lead)) + 1 == 59
    page.select_option("#system-a", label="poor")  # which was B, so the two swap
    assert lines_shown(page)[0] == 58


def test_paging_and_categories_reach_every_sentence(page):
    seen = lines_shown(page)
    for _ in range(2):
        page.click("#sentence-pager >> text=Next")
        seen += lines_shown(page)
    assert seen == list(range(1, 61))
    page.click("#by-category >> text=wild")
    assert lines_shown(page) == [58, 59, 60]


def test_differences_and_key_phrases_are_marked(page):
    assert page.locator("[data-line='1'] .differs").all_inner_texts() == ["garden", "yard"]
    page.click("#phrase-matrix >> text=red … runs")
    assert lines_shown(page) == [58]
    assert page.locator(".output.a .key").all_inner_texts() == ["red", "runs"]
    page.select_option("#view", "all")
    assert page.locator(".output").count() == 3


def test_the_sections_show_the_counts(page):
    assert page.locator("#ngram-lists tbody tr").first.inner_text().split() == ["the", "garden", "57", "0"]
    assert page.locator("#phrase-matrix tbody tr").first.inner_text().split() == [
        "garden",
        "×57",
        "57",
        "0",
        "0",
    ]
    assert (
        f"{corpus_bleu(GOOD, [REFERENCE]).score:.1f}"
        in page.locator("#score-table tbody tr").first.inner_text()
    )
    assert page.locator("#cost-charts circle").count() == 3
    page.click("#metric >> text=TER")
    assert page.inner_text("#verdict").startswith("good has the best TER")


def test_markup_stays_text_everywhere(show):
    outputs = [Output(MARKUP, GOOD, Cost(1.0, 1, 1.0, 1), [MARKUP]), Output("poor", POOR)]
    extras = {
        "given_keyphrases": KeyPhrases(REFERENCE, ["<b>bold</b>"]),
        "categories": [MARKUP] * 60,
        "credit": MARKUP,
    }
    page = show(comparison(outputs, name=MARKUP, **extras), comparison(outputs))
    page.fill("#search", "<b>bold")
    assert page.locator(".output p").all_inner_texts() == [MARKUP, MARKUP]
    for place in ("title", "#title", "#warnings", "#score-table", "#by-category", "#system-a", "#signatures"):
        assert MARKUP in page.locator(place).first.text_content()
    assert "<b>bold</b>" in page.inner_text("#phrase-matrix")
    assert page.locator("img, b").count() == 0
    assert page.evaluate("window.ran") is None
    page.select_option("#test", label="test")
    assert page.inner_text("#title") == "2 systems on test"


def test_one_empty_output_on_one_sentence_makes_a_page(show):
    page = show(comparison([Output("silent", [""], Cost(0.0, 0, 0.0, 1))], ["of the"]))
    assert "NaN" not in page.inner_html("main")


def test_a_phone_does_not_scroll_sideways(show):
    page = show(comparison([Output(f"{'long' * 12}{number}", POOR) for number in range(16)]))
    page.set_viewport_size({"width": 375, "height": 700})
    page.reload()
    page.wait_for_selector(".sentence")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_pair_is_coloured_only_if_both_tests_agree(show):
    outputs = [Output("good", REFERENCE), Output("close", ["x"] * 4 + REFERENCE[4:]), Output("poor", POOR)]
    result = comparison(outputs)
    assert result.contrasts["bleu"].bootstrap_p[0][1] < 0.05
    cells = show(result).locator("#pair-matrix tbody tr:first-child .shade").all()
    assert [cell.get_attribute("style") for cell in cells] == ["--share: 0", "--share: 0.6"]


def test_no_point_of_the_cost_charts_hides_a_name(show):
    page = show(comparison([Output(f"system{n}", GOOD, Cost(9.0 + n, 9 + n, 9.0 + n, 1)) for n in range(2)]))
    names, points = (
        [item.bounding_box() for item in page.locator(f"#cost-charts {selector}").all()]
        for selector in (".value", "circle")
    )

    def covers(point, name):
        return all(0 < point[at] + point[size] / 2 - name[at] < name[size] for at, size in axes)

    axes = ("x", "width"), ("y", "height")
    assert len(names) == 6
    assert not any(covers(point, name) for name in names for point in points)


def test_bands_tags_and_terms_show_where_they_apply_and_lead_to_their_sentences(show):
    reference = ["a <b>dog</b> runs", "a cat runs", "a cat sleeps"]
    outputs = [Output("good", reference), Output("poor", ["a dog runs", "a cat runs", "a fox sleeps"])]
    outputs.insert(1, Output("also good", reference))
    extras = {"glossary": Glossary([("cat", "cat")]), "match_percents": [100, 80, 77]}
    plain = ["a b"] * 3
    page = show(
        comparison(outputs, reference, **extras),
        comparison([Output(output.name, plain) for output in outputs], plain, name="plain"),
    )
    poor = " ".join(page.locator("#checks tbody tr").last.inner_text().split())
    assert poor.endswith("poor 0.0% 0/2 1 sentence 50.0% 1/2 1 sentence")
    page.locator("#checks button").last.click()
    assert lines_shown(page) == [3]
    assert "fox" in page.inner_text(".output.b")
    page.click("#bands >> text=75-84%")
    assert lines_shown(page) == [2, 3]
    assert "77% match" in page.inner_text("[data-line='3']")
    page.select_option("#test", label="plain")
    assert page.is_hidden("#memory") and page.is_hidden("#fidelity")


def test_a_studys_own_text_is_shown_as_text(show):
    study = StudyText(MARKUP, [MARKUP], MARKUP, MARKUP, [[[MARKUP] * 3] * 2], [MARKUP])
    page = show(comparison([Output("one", GOOD)]), study=study)
    assert page.title() == MARKUP and page.inner_text("#published").count(MARKUP) == 9
    assert page.inner_text("main > .warning") == MARKUP and not page.locator("img").count()
