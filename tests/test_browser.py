"""Every web page, in one Chromium process.

These tests are one module because Playwright keeps an event loop running on the main thread, which
would break `asyncio.run` in any other module that ran during a wider fixture scope.
"""

import json
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

import gistmill
from gistmill.evaluation.study import Item, Study
from gistmill.reports.evaluation_page import render_evaluation_page
from gistmill.server.api import create_summarization_app
from gistmill.server.request_limits import UPLOAD_LIMITS
from gistmill.server.review import create_review_app
from support.commands import invoke_cli
from support.nli import save_constant_checker
from support.pdf_builder import BRIDGE, FERRY, SHOPS, build_pdf, stack_lines, wrap_text
from support.servers import run_app
from support.synthetic import generate_concept_pairs, generate_topic_pairs

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True}
ARTICLE = f"{BRIDGE}\n\n{FERRY}\n\n{SHOPS}"
PDF = build_pdf([stack_lines(wrap_text(text)) for text in (BRIDGE, FERRY, SHOPS)])
MARKUP = '</div><script>document.title="x"</script><img src=x onerror="document.title=1"> &amp;'
[(CONCEPT_DOCUMENT, CONCEPT_SUMMARY)], [CONCEPT_LINE, *_] = generate_concept_pairs(1, seed=1)
NAME, KIND = CONCEPT_LINE.split()[1], CONCEPT_SUMMARY.split()[-1]
TOPIC_DOCUMENT = generate_topic_pairs(1, seed=1)[0][0]
SUMMARIES = {"alpha": "<b>Good</b>", "beta": "Bad", "gamma": "Bad"}
TOKEN = "s3:cret"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def tabs(browser):
    """One reused page for each screen size, since a new one starts a renderer process."""
    options = {
        "permissions": ["clipboard-read", "clipboard-write"],
        "http_credentials": {"username": "me", "password": TOKEN},
    }
    return [browser.new_page(**screen, **options) for screen in (DESKTOP, PHONE)]


def watch_page(page):
    """Yield `page`, and then assert that no script failed."""
    errors = []

    def record_error(error):
        errors.append(error)

    page.on("pageerror", record_error)
    yield page
    page.remove_listener("pageerror", record_error)
    assert errors == []


@pytest.fixture
def desktop(tabs):
    yield from watch_page(tabs[0])


@pytest.fixture
def phone(tabs):
    yield from watch_page(tabs[1])


@pytest.fixture(scope="module")
def models(concept_topic_model):
    return {"fast": gistmill.load("article-fast"), "concept": concept_topic_model}


@pytest.fixture(scope="module")
def server(models):
    with run_app(create_summarization_app(models)) as server:
        yield server


def submit_form(page):
    """Click Summarize, wait for the result, and return the request."""
    with page.expect_request("**/explanation**") as request:
        page.get_by_role("button", name="Summarize").click()
    expect(page.get_by_role("status")).to_contain_text("Summarized")
    return request.value


def summarize_article(page, server):
    page.goto(server.url)
    page.get_by_label("Text").fill(ARTICLE)
    page.get_by_label("Size").select_option("Sentences")
    submit_form(page)


def drop_files(page, files):
    """Drop `files`, which maps a name to its bytes or to its size."""
    script = """(files) => {
        const dataTransfer = new DataTransfer();
        for (const [name, bytes] of files)
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(script, [[n, c if isinstance(c, int) else list(c)] for n, c in files.items()])


def read_evidence(page):
    return "".join(page.locator(".source .selected").all_text_contents())


def read_clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def download_file(page, extension):
    with page.expect_download() as download:
        page.get_by_role("button", name=extension, exact=True).click()
    assert download.value.suggested_filename == f"summary{extension}"
    return download.value.path().read_text("utf-8")


def is_uncovered(locator):
    """Return whether the element is on screen, and neither clipped nor under another."""
    return locator.evaluate("""(node) => {
        const { x, y, width, height } = node.getClientRects()[0];
        return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }""")


def assert_fits_the_viewport(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def assert_contrast(page):
    """Assert that text meets the WCAG AA contrast ratios in both color schemes."""
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        results = Axe().run(page, options={"runOnly": ["color-contrast"]})
        assert results.violations_count == 0, results.generate_report()
        assert results.response["passes"]


class TestSummarizingPage:
    def test_hover_highlights_the_occurrence_in_the_cited_sentence(self, desktop, server):
        summarize_article(desktop, server)
        desktop.locator(".sentence").nth(1).get_by_text("the", exact=True).first.hover()
        expected = str(ARTICLE.index("the river"))
        expect(desktop.locator("mark.highlighted")).to_have_attribute("data-start", expected)

    def test_summary_is_copied_by_mouse_and_keyboard(self, desktop, server, models):
        expected = models["fast"].summarize(ARTICLE, sentences=3).text
        summarize_article(desktop, server)
        button = desktop.locator(".copy-button")
        button.click()
        expect(button).to_have_text("Copied")
        assert read_clipboard(desktop) == expected
        desktop.evaluate("navigator.clipboard.writeText('')")
        for key in ("Tab", "Control+a", "Control+c"):
            desktop.keyboard.press(key)
        assert read_clipboard(desktop) == expected
        desktop.evaluate("navigator.clipboard.writeText('')")
        desktop.evaluate("navigator.clipboard.writeText = undefined")  # as over plain HTTP
        button.press("Enter")
        assert read_clipboard(desktop) == expected

    def test_form_fields_become_request_fields(self, desktop, server):
        desktop.goto(server.url)
        desktop.get_by_label("Most words").fill("200")
        with desktop.expect_request("**/explanation") as request:
            desktop.get_by_role("button", name="Try an example").click()
        expect(desktop.locator(".summary")).to_contain_text("Orwick town council")
        flags = dict.fromkeys(["verify", "by_section", "truncate"], False)
        expected = {"text": desktop.get_by_label("Text").input_value(), "model": "fast"}
        expected |= {"max_words": 200, **flags}
        assert request.value.post_data_json == expected
        desktop.get_by_label("Size").select_option("Percent")
        desktop.get_by_label("Focus").fill("volcano")
        desktop.get_by_text("More options").click()
        desktop.get_by_label("Draws").fill("0")
        actual = submit_form(desktop).post_data_json
        assert actual == expected | {"ratio": 0.2, "focus": "volcano", "draws": 0}
        expect(desktop.locator("section")).to_contain_text("says nothing about the focus")

    def test_dropped_files_are_summarized_verified_and_downloaded(
        self, desktop, server, monkeypatch, tmp_path
    ):
        monkeypatch.setenv("GISTMILL_CHECKER", str(save_constant_checker(tmp_path, (1, 8, 1))))
        name, note = "<img src=x>.txt", "Orwick Rovers won the county cup on Saturday."
        desktop.goto(server.url)
        drop_files(desktop, {name: note.encode(), "extra.txt": b"Extra.", "bridge.pdf": PDF})
        desktop.get_by_label("Remove extra.txt").click()
        submit_form(desktop)
        expect(desktop.locator("section h2")).to_have_text([name, "bridge.pdf"])
        assert download_file(desktop, ".txt").startswith(f"{name}\n{note}\n\nbridge.pdf\n")

        desktop.get_by_label("Size").select_option("Sentences")
        desktop.get_by_label("Amount").fill("4")
        desktop.get_by_label("Combine").check()
        desktop.get_by_label("Verify").check()
        submit_form(desktop)
        expect(desktop.locator(".sentence[data-support]")).to_have_count(4)
        desktop.locator(".sentence", has_text="free ferry").click()
        expect(desktop.locator(".location")).to_contain_text("bridge.pdf, page 2")
        assert (read_evidence(desktop), desktop.locator("img").count()) == (FERRY, 0)
        assert "[^3]: bridge.pdf, page 2" in download_file(desktop, ".md")
        row = json.loads(download_file(desktop, ".jsonl"))
        assert row["summary"] == desktop.locator(".summary").text_content()
        assert_contrast(desktop)

    def test_tapped_word_and_its_source_are_both_visible(self, phone, server):
        summarize_article(phone, server)
        for word in (phone.locator(".word").nth(-2), phone.locator(".word").first):
            word.evaluate("(node) => node.scrollIntoView({ block: 'end' })")
            word.tap()
            expect(phone.locator("mark.highlighted")).to_have_text(word.text_content())
            assert is_uncovered(word)
            assert is_uncovered(phone.locator("mark.highlighted"))
            phone.get_by_label("Close the evidence").tap()
        assert read_evidence(phone) == ""
        assert_fits_the_viewport(phone)

    def test_errors_are_visible_on_a_phone(self, phone, server):
        phone.goto(server.url)
        status = phone.get_by_role("status")
        file = {"name": "a.pdf", "mimeType": "application/pdf", "buffer": b"not a PDF"}
        with phone.expect_file_chooser() as chooser:
            phone.get_by_role("button", name="Add files").tap()
        chooser.value.set_files(file)
        phone.get_by_label("Model").press("Control+Enter")
        expect(status).to_contain_text("Can't read a.pdf as PDF")
        expect(status).to_be_in_viewport(ratio=1)
        assert_contrast(phone)
        drop_files(phone, {f"{index}.txt": 1 for index in range(100)})
        expect(status).to_have_text("That makes 101 files, and the limit is 100.")
        drop_files(phone, {"large.pdf": UPLOAD_LIMITS.max_bytes})
        expect(status).to_have_text("That makes 100.1 MB, and the limit is 100 MB.")
        expect(phone.get_by_role("listitem")).to_have_count(1)

    def test_keyboard_reaches_a_concept_without_other_requests(self, phone, server):
        requests = []
        phone.on("request", lambda request: requests.append(request.url))
        phone.goto(server.url)
        phone.get_by_label("Text").focus()
        phone.keyboard.insert_text(f"<p>{CONCEPT_DOCUMENT} &lt;img src=x onerror=alert(1)&gt;</p>")
        for key in ("Tab", "Tab", "ArrowDown", "Tab", "Tab", "9", "Enter"):
            phone.keyboard.press(key)
        expect(phone.locator(".summary")).to_contain_text("News of a")
        expect(phone.locator(".source")).to_contain_text("<img src=x")
        phone.get_by_role("button", name="Copy").focus()
        for key in ("Tab", "ArrowRight", "ArrowRight", "ArrowRight"):
            phone.keyboard.press(key)
        expect(phone.locator(".origin-note")).to_contain_text(f"{NAME} → ")
        assert is_uncovered(phone.locator("mark.highlighted"))
        assert_fits_the_viewport(phone)
        assert requests == [f"{server.url}/", f"{server.url}/explanation"]

    def test_token_is_checked_and_sent(self, desktop, models):
        notices = {"sécret€": "token has only ASCII", "no": "missing or wrong", TOKEN: "Summarized"}
        with run_app(create_summarization_app(models, TOKEN)) as server:
            desktop.goto(server.url)
            desktop.get_by_label("Text").fill(BRIDGE)
            for token, notice in notices.items():
                desktop.get_by_label("Token").fill(token)
                desktop.keyboard.press("Enter")
                expect(desktop.get_by_role("status")).to_contain_text(notice)


def test_api_reference_is_self_contained(phone, server):
    phone.goto(f"{server.url}/docs")
    assert phone.locator("script, link, [src]").count() == 0
    paths = server.call("/openapi.json")[1]["paths"]
    expect(phone.locator("h3 code")).to_have_text(list(paths))
    expect(phone.locator("#One dt:has(:text-is('draws')) + dd")).to_contain_text("at most 64")
    expect(phone.locator("#Files")).to_contain_text("array of file")
    assert_fits_the_viewport(phone)


class TestExplanationPage:
    @pytest.fixture(scope="class")
    @staticmethod
    def page(tabs, concept_topic_model, tmp_path_factory):
        directory = tmp_path_factory.mktemp("page")
        rows, html = directory / "rows.jsonl", directory / "page.html"
        texts = ["😀 " + CONCEPT_DOCUMENT, TOPIC_DOCUMENT, MARKUP, ""]
        records = ({"id": f"<b>{index}</b>", "document": text} for index, text in enumerate(texts))
        rows.write_text("\n".join(map(json.dumps, records)))
        model = "--model", concept_topic_model.directory
        invoke_cli("summarize", rows, *model, "--format", "text", "--html", html)
        page, requests = tabs[1], []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(html.as_uri())
        yield page
        assert requests == [html.as_uri()]

    def test_hover_shows_the_source_span_and_the_concept(self, page):
        section = page.locator("section").first
        section.locator(".word").last.hover()
        expect(section.locator("mark.highlighted")).to_have_text(NAME)
        expect(section.locator(".origin-note")).to_have_text(f"{NAME} → {KIND}")
        section.locator(".word").first.hover()
        expect(section.locator("mark.highlighted")).to_have_count(0)

    def test_keyboard_focus_shows_the_topic(self, page, concept_topic_model):
        section = page.locator("section").nth(1)
        page.mouse.move(0, 0)
        section.get_by_role("button", name="Copy").focus()
        for key in ("Tab", "ArrowRight", "ArrowRight"):
            page.keyboard.press(key)
        topic = concept_topic_model.topics(TOPIC_DOCUMENT)[0]
        expected = f"topic {topic.number}: {topic.words[0]}"
        expect(section.locator(".origin-note")).to_contain_text(expected)

    def test_markup_is_escaped(self, page):
        section = page.locator("section").nth(2)
        expect(section.locator(".source")).to_have_text(MARKUP)
        expect(section.locator("h2")).to_have_text("<b>2</b>")
        assert (page.title(), page.locator("img, b").count()) == ("Summaries by model", 0)

    def test_page_fits_a_phone(self, page):
        assert_fits_the_viewport(page)


def test_evaluation_page_is_legible_on_a_phone(phone, tmp_path):
    evaluation = gistmill.evaluate({"a": ["Snow fell"]}, [("Rain fell.", "Rain")])
    (tmp_path / "page.html").write_text(render_evaluation_page(evaluation), "utf-8")
    phone.goto((tmp_path / "page.html").as_uri())
    assert_fits_the_viewport(phone)
    assert_contrast(phone)


class TestReviewPage:
    @pytest.fixture
    def study(self, tmp_path):
        return Study(tmp_path / "votes", [Item(f"Text {index}", SUMMARIES) for index in range(2)])

    @pytest.fixture
    def review_url(self, study):
        with run_app(create_review_app(study, TOKEN)) as server:
            yield server.url

    @staticmethod
    def get_checkbox(page, summary, criterion):
        return page.locator("fieldset", has_text=summary).get_by_label(criterion)

    def cast_vote(self, page, summary):
        for criterion in ("abstraction", "quality"):
            self.get_checkbox(page, summary, criterion).check()
        page.get_by_role("button").click()

    def test_incomplete_vote_can_be_completed(self, phone, study, review_url):
        phone.goto(review_url)
        phone.get_by_label("Your name").fill("A & <i>B")
        phone.keyboard.press("Enter")
        self.get_checkbox(phone, "<b>Good</b>", "abstraction").check()
        phone.get_by_role("button").click()
        expect(phone.get_by_role("alert")).to_contain_text("at least one")
        assert_fits_the_viewport(phone)
        self.get_checkbox(phone, "Bad", "quality").check()
        phone.get_by_role("button").click()
        expect(phone.get_by_text("A & <i>B, this is document 2 of 2")).to_be_visible()
        expected = {"abstraction": ["alpha"], "quality": ["beta", "gamma"]}
        assert study.read_votes() == [("a & <i>b", 0, expected)]
        assert_contrast(phone)

    def test_back_and_links_lead_to_a_saved_vote(self, desktop, study, review_url):
        desktop.goto(f"{review_url}/?rater=me")
        self.cast_vote(desktop, "Good")
        expect(desktop.get_by_text("document 2 of 2")).to_be_visible()
        desktop.go_back()
        expect(desktop.get_by_text("document 1 of 2")).to_be_visible()
        self.get_checkbox(desktop, "Good", "quality").uncheck()
        self.get_checkbox(desktop, "Bad", "quality").check()
        desktop.get_by_role("button").click()
        expect(desktop.get_by_text("document 2 of 2")).to_be_visible()
        expect(desktop.locator(":checked")).to_have_count(0)
        expected = {"abstraction": ["alpha"], "quality": ["beta", "gamma"]}
        assert study.read_votes() == [("me", 0, expected)]
        self.cast_vote(desktop, "Good")
        expect(desktop.get_by_text("Thank you, me")).to_be_visible()
        desktop.get_by_label("Document 1").click()
        expect(self.get_checkbox(desktop, "Bad", "quality")).to_be_checked()

    def test_tab_of_an_earlier_study_cannot_vote(self, desktop, study, review_url, tmp_path):
        desktop.goto(f"{review_url}/?rater=me")
        vars(study).update(vars(Study(tmp_path / "new", study.items)))  # as after a restart
        self.cast_vote(desktop, "Good")
        expect(desktop.get_by_role("alert")).to_contain_text("from another study")
        assert study.read_votes() == []
        desktop.get_by_role("link").click()
        expect(desktop.get_by_text("document 1 of 2")).to_be_visible()
