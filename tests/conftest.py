import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.world import World

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture
def empty(tmp_path):
    """A repository without commits."""
    return World(tmp_path)


@pytest.fixture
def world(empty):
    """A repository whose last commit removes a guard from stats.py."""
    return empty.with_bug()


@pytest.fixture(scope="session")
def unavailable():
    """Skip a test that this machine cannot run. In CI that is a failure."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def schemas(unavailable):
    from tests.support import schemas

    schemas.install(unavailable)
    return schemas


@pytest.fixture
def github(world, schemas):
    """The world's last commit is a pull request there."""
    from tests.support.github_server import GitHub

    github = GitHub(world)
    github.push(base=world.base)
    yield github
    github.close()


@pytest.fixture
def gitlab(world):
    """The world's last commit is a merge request there."""
    from tests.support.gitlab_server import GitLabHost

    gitlab = GitLabHost(world)
    gitlab.push(base=world.base)
    yield gitlab
    gitlab.close()


@pytest.fixture(scope="session")
def gitea_server(unavailable):
    from tests.support.gitea_server import GiteaServer, missing

    if problem := missing():
        unavailable(problem)
    # The path of a socket must be short, which those of pytest's folders are not.
    with tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True) as folder:
        server = GiteaServer(Path(folder))
        yield server
        server.close()


@pytest.fixture
def gitea(world, gitea_server):
    """The world's last commit is a pull request there."""
    from tests.support.gitea_server import GiteaHost

    return GiteaHost(gitea_server, world)


@pytest.fixture(params=["github", "gitlab", "gitea"])
def host(request):
    """Each forge in turn, as a ForgeHost."""
    return request.getfixturevalue(request.param)
