"""Which function a line is in, in the usual languages, and what is only a comment."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from git_debate.core.code import COMMENTS, File, block_at, split

SOURCES = {
    "a.py": (
        "class A:\n    def f(\n        self,\n    ):\n        def g():\n            pass\n\n        HERE\n",
        "A.f",
    ),
    "b.py": ('def f():\n    x = """\ntext\n"""\n    HERE\n', "f"),
    "c.py": ("def f():\n    pass\n\n\nHERE\n", ""),
    "a.go": ("func (a *A) Close() error {\n}\n\nfunc (b *B) Close() error {\n\tif x {\n\t\tHERE\n\t}\n}\n", "B.Close"),
    "a.rs": ("impl<T> Stack<T> {\n    pub(crate) async fn pop(&self) -> T {\n        HERE\n    }\n}\n", "Stack.pop"),
    "a.ts": ("export const total = async (xs: number[]) => {\n  for (const x of xs) {\n    HERE\n  }\n};\n", "total"),
    "a.js": ("class A {\n  static get(key) {\n    if (key) {\n      HERE\n    }\n  }\n}\n", "A.get(key)"),
    "A.java": (
        "public class A {\n    @Override\n    List<String> f(int x) throws E {\n        HERE\n    }\n}\n",
        "A.f(int x)",
    ),
    "B.java": ("class B {\n  void f(int x,\n         int y) {\n    HERE\n  }\n}\n", "B.f(int x int y)"),
    "a.c": ("static char *\nname(int x)\n{\n\twhile (x)\n\t{\n\t\tHERE\n\t}\n}\n", "name"),
    "b.c": ("int f(void)\n{\n#ifdef X\n\tx();\n#endif\nout:\n\tHERE\n}\n", "f(void)"),
    "a.rb": ("module A\n  def self.f\n    HERE\n  end\nend\n", "A.self.f"),
    "a.sh": ("deploy() {\n  HERE\n}\n", "deploy"),
    "a.yml": ("jobs:\n  test:\n    run: HERE\n", "[jobs].[test]"),
    "b.js": ("app.get('/a', (req) => {\n  go({\n    HERE\n  })\n})\n", "[app get /a req]"),
    "b.sh": ("case $1 in\n  start)\n    HERE\nesac\n", "[start]"),
    "a.md": ("class of its own\n  HERE\n", ""),
}


@pytest.mark.parametrize("path", SOURCES)
def test_the_function_that_holds_a_line(path):
    text, name = SOURCES[path]
    number = text[: text.index("HERE")].count("\n") + 1
    assert block_at(split(path, File(text)), number, "").name == name


def code(path, text):
    return {name: block.lines for name, block in split(path, File(text)).items() if name != COMMENTS}


@pytest.mark.parametrize(
    ("path", "old", "new", "same"),
    [
        (
            "a.py",
            "def f():\n    x = 1\n",
            'def f():\n    """Why.\n\n    So."""\n    # why\n\n    x = 1  # so\r\n',
            True,
        ),
        ("a.go", "func f() {\n\tx()\n}\n", "// f does.\nfunc f() {\n\t/* a\n\t * b */\n\tx() // so\n}\n", True),
        ("a.py", "def f():\n    x = 1\n", "def f():\n    '''Why.'''\n    x = 1  # it's so\n", True),
        ("a.py", 'run(\n    """\n    a\n    """\n)\n', 'run(\n    """\n    b\n    """\n)\n', False),
        ("a.py", "x = a // b\n", "x = a // c\n", False),
        ("a.py", "x = 'a # b'\n", "x = 'a # c'\n", False),
        ("a.py", "if a:\n    b()\nc()\n", "if a:\n    b()\n    c()\n", False),
        ("a.py", "x = (a\n     * b)\n", "x = (a\n     * c)\n", False),
        ("a.c", "#define N 1\n", "#define N 2\n", False),
        ("a.js", "class A {\n  #n = 1;\n}\n", "class A {\n  #n = 2;\n}\n", False),
        ("a.css", "#menu { color: red }\n", "#menu { color: blue }\n", False),
        ("a.md", "# One\n", "# Two\n", False),
    ],
)
def test_only_comments_and_blank_lines_are_not_code(path, old, new, same):
    assert (code(path, old) == code(path, new)) == same


def test_a_quote_goes_before_a_miscounted_line():
    blocks = split("a.py", File("def f():\n    return 1\n\n\ndef g():\n    return 2  # two\n"))
    assert block_at(blocks, 2, "+    return 2  # two").name == "g"


@given(st.lists(st.sampled_from(["def f(", "):", "}", "{", "  ", "\t", "\n", '"""', "# ", "// ", "x", "func (a A) b"])))
def test_every_line_that_is_not_blank_is_in_a_block(pieces):
    text = "".join(pieces)
    numbers = {number for block in split("a.go", File(text)).values() for number in block.numbers}
    assert numbers == {number for number, line in enumerate(text.split("\n"), 1) if line.strip()}
