"""A seat's Markdown in the HTML page."""

import re
import time
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from git_debate.reports.html import Patches, page
from git_debate.reports.rendered import MAX_CHARACTERS, Renderer
from tests.support import formats, outcomes
from tests.support.replies import AWKWARD, CLEAN

TAGS = {
    "p",
    "br",
    "hr",
    "em",
    "strong",
    "code",
    "pre",
    "blockquote",
    "ul",
    "ol",
    "li",
    "div",
    "table",
    "tr",
    "th",
    "td",
}
CLASSES = {"heading", "label", "wide", "dash", "plus", "star"}
HOSTILE = (
    "<script>alert(1)</script> <img src=x onerror=a()> ![i](http://a.invalid/i.png) [safe](javascript:a()) "
    '<http://a.invalid> &lt;b&gt; </div></pre>\n\n# May go\n\n[r]: http://a.invalid\n\n```"><script>\n</code>\n```\n'
)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.unclosed = [], "", []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self.text += "\n" if tag == "br" else dict(attrs).get("value", "")
        if tag not in ("br", "hr", "meta", "col"):
            self.unclosed.append(tag)

    def handle_endtag(self, tag):
        assert self.unclosed.pop() == tag

    def handle_data(self, data):
        self.text += data


def rendered(text):
    return Renderer().text(text).replace(">\n", ">")


def assert_inert_and_whole(text):
    parsed = Parsed(Renderer().text(text))
    assert not parsed.unclosed
    for tag, attributes in parsed.tags:
        assert tag in TAGS
        assert attributes.pop("class", "star") in CLASSES
        assert attributes.keys() <= {"value"}
    marks = r"[\s*`#>|~+_:.)-]"
    assert re.sub(marks, "", parsed.text) == re.sub(marks, "", text)


@pytest.mark.parametrize(
    "text",
    [
        "[major] stats.py:2 — mean() divides by zero\nWho: shops\nO1: revise — done",
        "__init__ calls _private_ and __main__",
        "a * b, a*b*c, 2**n + 3**m, f(*args, **kwargs), int *p, *q",
        "src/**/*.py and tests/**/*.py, *.js or test_*, /* a comment */",
        "List<T> and <b>bold</b>, &amp; and &#60;",
        r"C:\*\_tmp and \[\d+\.\]",
        "handlers[name](event) and ![a](b) and <https://a.invalid>",
        "[minor]: stats.py",
        ">>> mean([])\n>= 3",
        "a stray ` here\nand ` there",
        "if x:\n  return 1",
        "Title\n=====",
    ],
)
def test_code_and_grammar_in_prose_stay_as_they_were_written(text):
    parsed = Parsed(Renderer().text(text))
    assert parsed.text == text + "\n"
    assert {tag for tag, _ in parsed.tags} <= {"p", "br"}


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**Who:** *all* of `a*b`", "<p><strong>Who:</strong> <em>all</em> of <code>a*b</code></p>"),
        ("**`__init__`** 很**重要**的", "<p><strong><code>__init__</code></strong> 很<strong>重要</strong>的</p>"),
        ("# May go", '<p class="heading"><strong>May go</strong></p>'),
        (
            "x\n> # a *b*\n>   - c\nMine.",
            "<p>x</p><blockquote><pre><code># a *b*\n  - c</code></pre></blockquote><p>Mine.</p>",
        ),
        ("- a\nVERDICT: AGREE", '<ul><li class="dash"><p>a</p></li></ul><p>VERDICT: AGREE</p>'),
        ("3. a\n7. b", '<ol><li value="3"><p>a</p></li><li value="7"><p>b</p></li></ol>'),
        ("+ new", '<ul><li class="plus"><p>new</p></li></ul>'),
        (
            "```edit a.py\n\n\t<x> **y**\n",
            '<p class="label">edit a.py</p><pre><code>\n\t&lt;x&gt; **y**\n</code></pre>',
        ),
        (
            "| a |\n|---|\n| `x || y` | extra |\nAfter.",
            '<div class="wide"><table><tr><th>a</th></tr>'
            "<tr><td><code>x || y</code></td><td>extra</td></tr></table></div><p>After.</p>",
        ),
    ],
)
def test_markdown_is_rendered(text, html):
    assert rendered(text) == html.replace("<code>\n", "<code>")


def test_a_fenced_script_is_exact():
    script = "\n\tif a < b && c; then echo '&amp;' \\\n  \"**x**\"  \n\nfi\n"
    assert Parsed(Renderer().text(f"```\n{script}```")).text == script + "\n"


def test_hostile_and_real_replies_are_inert_and_lose_nothing():
    nested = "".join(f"{'  ' * depth}- level{depth}\n" for depth in range(40))
    for text in (HOSTILE, nested, "- " * 50 + "deep", *(case.text for case in (*AWKWARD, *CLEAN))):
        assert_inert_and_whole(text)


PIECES = [*HOSTILE.split(), *"\n\n\n *`_|>#[]\t", "- ", "1. ", "> ", "```", "~~~", "**", "|---|", "    ", "word", "é"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_any_text_is_inert_and_loses_nothing(pieces):
    assert_inert_and_whole("".join(pieces))


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit",
    [
        "*a ",
        " *a" * 3000 + "\n",
        "`a``b" * 1900 + "\n",
        "[",
        "- ",
        "- a\n",
        "> a\nb\n",
        "|a" * 300 + "\n" + "|-" * 300 + "\n|\n",
        "a|b\n",
    ],
    ids=lambda unit: repr(unit[:8]),
)
def test_hostile_text_takes_little_time_and_room(unit):
    text = unit * (MAX_CHARACTERS // len(unit))
    renderer = Renderer()
    began = time.process_time()
    sizes = [len(renderer.text(text)) for _ in range(20)]
    assert time.process_time() - began < 30
    assert max(sizes) < 20 * len(text)


def test_what_a_page_has_no_room_to_parse_is_shown_as_written():
    renderer = Renderer()
    renderer.text("a" * (MAX_CHARACTERS - 5))
    assert renderer.text("**<bold>**") == "<pre><code>**&lt;bold&gt;**</code></pre>\n"


SAID = f"It is **sound**.\n\n{HOSTILE}\n"


@pytest.mark.parametrize(
    "hold",
    [
        lambda: outcomes.passed(SAID),
        lambda: formats.discussion({"r1/author": SAID}).record,
        lambda: formats.panel({"r1/*": SAID}).record,
        lambda: formats.planning({"*debater1": SAID}).record,
        lambda: formats.tournament({"*synth*": SAID + "worth 99"}).record,
    ],
    ids=["review", "discuss", "panel", "plan", "tournament"],
)
def test_the_page_of_each_format_renders_replies_and_loads_nothing(hold):
    html = page(hold(), Patches())
    parsed = Parsed(html)
    assert "It is <strong>sound</strong>." in html
    assert "<script>alert(1)</script>" in parsed.text
    assert not {tag for tag, _ in parsed.tags} & {"script", "img", "link"}
    assert all(attributes.get("href", "#")[0] == "#" for _, attributes in parsed.tags)
    assert not re.search(r"<h\d>May go", html)
    assert "default-src 'none'" in html
