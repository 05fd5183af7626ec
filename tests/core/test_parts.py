"""Which files share a part, and which lines of a diff are near a place."""

from git_debate.core.parts import around, plan


def patch(*lines):
    return f"--- a/x\n+++ b/x\n@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)


def paths(parts):
    return [[piece.path for piece in part] for part in parts]


def test_a_test_goes_with_the_code_that_it_imports_or_mentions():
    patches = {
        "app/cart.py": patch("def total(items):", "    return sum(items)"),
        "app/user.py": patch("def normalise_email(address):", "    return address"),
        "tests/test_checkout.py": patch("from app import cart", "def test_it(): return cart.pay()"),
        "tests/test_issues.py": patch("def test_it(): return normalise_email('A')"),
    }
    assert paths(plan(dict.fromkeys(patches, 40), 100, patches)) == [
        ["app/cart.py", "tests/test_checkout.py"],
        ["app/user.py", "tests/test_issues.py"],
    ]


def test_tests_that_are_left_over_join_a_part_with_room():
    sizes = {"a.py": 60, "b.py": 90, "tests/test_other.py": 30}
    assert paths(plan(sizes, 100)) == [["a.py", "tests/test_other.py"], ["b.py"]]


def test_tests_that_fit_nowhere_take_code_from_a_part_that_can_spare_it():
    sizes = {"a.py": 60, "b.py": 30, "tests/test_other.py": 50}
    assert paths(plan(sizes, 100)) == [["a.py"], ["b.py", "tests/test_other.py"]]


def test_the_lines_around_a_place_keep_their_numbers_and_follow_a_line_that_has_moved():
    table = patch(*(f"line {number}" for number in range(1, 101)))
    shown = around(table, [(10, ""), (40, "line 50")]).split("\n")
    assert [line for line in shown if line.startswith("@@")] == ["@@ -0,0 +7,7 @@", "@@ -0,0 +47,7 @@"]
    assert shown[:4] == ["--- a/x", "+++ b/x", "@@ -0,0 +7,7 @@", "+line 7"]
    assert around(table, [(500, "elsewhere")]) == ""
