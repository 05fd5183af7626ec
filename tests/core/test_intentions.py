"""When a quote counts as being in a text."""

import pytest

from git_debate.core.intentions import Quote

SAID = "An empty list isn't an average: mean() now raises"
MESSAGE = "Make mean() raise on an empty list\n\nReturning 0 hid missing data. It does not log the list."


def added(path, text, lines=range(100), quote=SAID):
    return Quote(quote).was_added_to(path, text, lines)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("README.md", "\ufeffAn *empty* list isn’t an\r\naverage: `mean()` now raises.\r\n"),
        ("CHANGELOG", "> an empty list isn't\n> an average: mean() now raises"),
        ("stats.py", "x = 1\n# An empty list isn't an\n# average: mean() now raises.\ny = 2"),
        ("stats.py", 'def f():\r\n    """An empty list isn\'t an average:\r\n    mean() now raises.\r\n    """\r\n'),
        ("stats.go", "// An empty list isn't\n// an average: mean() now raises\nfunc f() {}"),
        ("Stats.java", "/**\n * An empty list isn't\n * an average: mean() now raises\n */"),
        ("stats.test.js", f'it("{SAID}", () => {{}})'),
        ("src/lib.rs", f'#[cfg(test)]\nmod tests {{\n\n    const WHY: &str = "{SAID}";\n}}\n'),
    ],
)
def test_wrapping_and_markers_make_no_difference(path, text):
    assert added(path, text)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("stats.py", f'raise ValueError("{SAID}")'),
        ("docs/conf.py", f'title = "{SAID}"'),
        ("CMakeLists.txt", f'message("{SAID}")'),
        ("stats.py", "# An empty list isn't an average:\nx = 1\n# mean() now raises"),
        ("src/lib.rs", f'#[cfg(test)]\nmod tests {{\n    use a;\n}}\nconst WHY: &str = "{SAID}";\n'),
    ],
)
def test_code_is_no_statement_of_intent(path, text):
    assert not added(path, text)


def test_only_what_the_change_added_counts():
    text = "An empty\nlist isn't an average: mean() now raises\n"
    assert [added("README.md", text, lines) for lines in ([1, 2], [2], [1], [])] == [True, True, False, False]


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("Make mean() raise … an empty list", True),
        ("raise on an empty list [...] hid missing data", True),
        ("Returning 0 ... raise on an empty list", False),
        ("Make mean() ... return None", False),
        ("It does ... log the list", False),
        ("ake mean() raise on an empty lis", False),
        ("empty list", False),
        ("raise on an", False),
        ("...", False),
    ],
)
def test_short_and_stitched_quotes(quote, found):
    assert Quote(quote).is_in(MESSAGE) is found


@pytest.mark.parametrize("lead_in", ["Do not", "Never", "It must no longer", "Don't"])
def test_a_quote_cannot_leave_out_the_negation_before_it(lead_in):
    assert not Quote("return None for an empty list").is_in(f"{lead_in} return None for an empty list")
    assert Quote(f"{lead_in} return None for an empty list").is_in(f"{lead_in} return None for an empty list")


def test_an_ellipsis_does_not_reach_across_a_document():
    assert not Quote("Make mean() ... the default").is_in(f"Make mean() raise. {'More words. ' * 50} Keep the default")


def test_a_test_is_quoted_by_its_name_or_its_exact_assertion():
    text = "def test_mean_raises_when_empty():\n    assert find(xs, y) == -1\n"
    quotes = ["test_mean_raises_when_empty", "assert find(xs, y) == -1", "find(xs, y) != -1", "find(xs, y) == 1"]
    assert [added("tests/test_a.py", text, quote=quote) for quote in quotes] == [True, True, False, False]


def test_a_script_without_spaces():
    assert Quote("空列表时抛出异常").is_in("现在空列表时\n抛出异常。")
    assert not Quote("空列表").is_in("现在空列表时抛出异常。")
