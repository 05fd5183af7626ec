"""Disabling any one condition of the policy fails a test of test_policy.py."""

import ast
import inspect
import sys
import types

from git_debate.core import policy
from tests.core import test_policy

SOURCE = inspect.getsource(policy)


def conditions(tree):
    """Each condition, with the constants that disable it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.BoolOp):
            yield from ((value, [isinstance(node.op, ast.And)]) for value in node.values)
        elif isinstance(node, ast.If | ast.IfExp):
            yield node.test, [True, False]
        elif isinstance(node, ast.comprehension):
            yield from ((test, [True, False]) for test in node.ifs)
        elif isinstance(node, ast.FunctionDef) and node.returns and ast.unparse(node.returns) == "bool":
            results = [each.value for each in ast.walk(node) if isinstance(each, ast.Return)]
            yield from ((each, [True, False]) for each in results if not isinstance(each, ast.Constant))


def with_constant(condition, value):
    lines = SOURCE.split("\n")
    before = lines[condition.lineno - 1][: condition.col_offset]
    after = lines[condition.end_lineno - 1][condition.end_col_offset :]
    lines[condition.lineno - 1 : condition.end_lineno] = [f"{before}{value}{after}"]
    return "\n".join(lines)


def cases():
    for name, test in vars(test_policy).items():
        if name.startswith("test_"):
            (mark,) = getattr(test, "pytestmark", [None])
            yield from ((test, values) for values in (mark.args[1] if mark else [()]))


def is_noticed(source, monkeypatch):
    module = types.ModuleType("changed_policy")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(source, vars(module))
    monkeypatch.setattr(test_policy, "policy", module)
    try:
        for test, values in cases():
            test(*values)
    except (AssertionError, AttributeError, RecursionError, TypeError, ValueError):
        return True
    return False


def test_disabling_any_one_condition_fails_a_test(monkeypatch):
    assert not is_noticed(SOURCE, monkeypatch)
    changes = [(condition, value) for condition, values in conditions(ast.parse(SOURCE)) for value in values]
    unnoticed = [
        f"line {condition.lineno}: {ast.unparse(condition)} -> {value}"
        for condition, value in changes
        if not is_noticed(with_constant(condition, value), monkeypatch)
    ]
    assert (len(changes) > 150, unnoticed) == (True, [])
