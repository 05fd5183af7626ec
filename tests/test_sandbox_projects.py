"""Scripts find a project's dependencies, and import the tree under test."""

import pytest

from git_debate.proofs import sandbox_problem
from tests.support.projects import Bench, node_project, provide, python_project

either_way = pytest.mark.parametrize("sandboxed", [True, False], ids=["sandboxed", "unsandboxed"])


@pytest.fixture
def bench(empty, monkeypatch, unavailable):
    if problem := sandbox_problem():
        unavailable(problem[0])
    return Bench(empty, monkeypatch)


@pytest.fixture
def node(empty, unavailable):
    if not provide(empty, "node"):
        unavailable("node is not installed")
    return node_project(empty)


@pytest.fixture
def python(empty):
    return python_project(empty)


@either_way
@pytest.mark.parametrize("language", ["python", "node"])
def test_each_commit_is_judged_by_its_own_code(bench, empty, request, language, sandboxed):
    project = request.getfixturevalue(language)
    broken = empty.commit({project.path: project.broken})
    empty.commit({project.path: project.fixed})
    before = empty.user_state()
    both = f"{project.test}\n{project.proof}"
    on_head = bench.run(both, empty.head, sandboxed=sandboxed)
    assert on_head.code == 1
    assert project.expected in on_head.output
    assert bench.run(both, empty.base, sandboxed=sandboxed).code == 0
    assert bench.run(both, sandboxed=sandboxed).code == 0
    assert bench.run(project.test, broken, sandboxed=sandboxed).code == 1
    assert empty.user_state() == before
