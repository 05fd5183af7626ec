"""What the tests need of a forge, so that the same ones run on GitHub, GitLab and Gitea.

A host has one private repository, whose default branch `main` is at `world.base`. Its one pull request is from the
branch `topic`, at `world.head`. Each host is the fixture of its kind's name, and the fixture `host` is each in turn.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto

# Those who have an account. The maintainer may write, the reader may only read, and so may comment.
MAINTAINER = "maintainer"
READER = "reader"
BAD_TOKEN = "0123456789abcdef0123456789abcdef01234567"


class Call(Enum):
    """A request that a fault can meet."""

    PULL = auto()
    NOTES = auto()
    ADD_NOTE = auto()
    EDIT_NOTE = auto()
    ADD_LINE_NOTES = auto()
    SET_STATUS = auto()


class Fault(Enum):
    """A number in the place of one of these is a status with which the request is refused."""

    LIMITED = auto()  # a rate limit, as this forge words it, that ends in a second
    SPENT = auto()  # one that ends in 50 minutes
    LOST = auto()  # the request is carried out, and then answered with 502


@dataclass(frozen=True)
class Comment:
    author: str
    body: str


@dataclass(frozen=True)
class LineComment:
    author: str
    body: str
    path: str
    line: int  # the last one, in the head on which it was written
    resolved: bool = False


@dataclass(frozen=True)
class Status:
    context: str
    state: str  # pending, success or failure, whatever the forge calls them
    description: str


class ForgeHost(ABC):
    site: object  # a forges.base.Site
    number: int  # of the pull request
    pull_url: str  # its page
    clone_url: str  # over HTTP, without credentials. Git is let in with a token as the password
    token: str  # the maintainer's. It may do all that we need
    read_only_token: str  # it may read all that we need, and write nothing
    can_resolve: bool  # whether the API can resolve a thread
    page_size = 100  # the most items that it gives at once
    routes: dict  # for each Call, its method and a pattern that the end of its path matches

    def __init__(self):
        self.faults = []  # those that no request has met yet

    def fail(self, call, fault, times=1):
        """The next requests of this kind meet the fault."""
        self.faults += [(call, fault)] * times

    def take_fault(self, method, path):
        """For the server: the fault that this request meets, if any. The path has no query."""
        for call, fault in self.faults:
            route_method, pattern = self.routes[call]
            if method == route_method and re.search(f"(?:{pattern})$", path):
                self.faults.remove((call, fault))
                return fault
        return None

    @abstractmethod
    def env(self, token=None):
        """What a person sets to use this host from a clone: the token (or else the maintainer's) and the address."""

    @abstractmethod
    def job_env(self):
        """What the forge sets in a CI job for the pull request, with the job's token."""

    @abstractmethod
    def push(self, head="HEAD", base=None):
        """Force the world's commit `head` onto `topic`, and `base` onto `main`. The forge knows both on return."""

    @abstractmethod
    def describe(self, title, description):
        """Edit the pull request."""

    @abstractmethod
    def close_pull(self): ...

    @abstractmethod
    def add_issue(self, title, text):
        """Gives its number."""

    @abstractmethod
    def say(self, login, body):
        """Comment on the pull request as a whole."""

    @abstractmethod
    def say_on_line(self, login, body, path, line):
        """Comment on a line that the pull request adds."""

    @abstractmethod
    def read_comments(self):
        """Each Comment, oldest first, without those that the forge writes itself."""

    @abstractmethod
    def read_line_comments(self):
        """The LineComment that begins each thread, oldest first."""

    @abstractmethod
    def read_statuses(self, commit):
        """Each Status that was set on it, oldest first."""
