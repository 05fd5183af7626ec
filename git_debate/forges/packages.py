"""Records in Gitea's generic package registry, under the token's own account.

Only that account can add to them or delete them. A comment's attachments would not do: every job, a fork's too, posts
as one and the same account, and whoever may write can change anybody's.
"""

from git_debate.core.errors import UsageError
from git_debate.forges import records
from git_debate.forges.base import ForgeError, Pull
from git_debate.forges.client import Client

_PACKAGE = "generic/git-debate"


class Packages:
    """One version for each pull request, with one numbered file for each run."""

    def __init__(self, client: Client, pull: Pull) -> None:
        account = client.get("/user")
        if account["visibility"] != "private":
            raise UsageError(
                f"The account {account['login']} is not private, so others could read the records that it keeps.",
                "Set DEBATE_TOKEN to the token of an account of its own, whose visibility is Private.",
            )
        self._client = client
        self._pull = pull
        # By the repository's id, which a new name leaves as it is.
        self._version = f"{client.get('')['id']}-{pull.number}"
        self._path = f"/packages/{account['login']}/{_PACKAGE}/{self._version}"

    def numbers(self) -> list[int]:
        try:
            files = self._client.get(f"{self._path}/files")
        except ForgeError as error:
            if error.status == 404:
                return []
            raise
        stems = (file["name"].removesuffix(".zip") for file in files)
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def read(self, number: int) -> records.Kept:
        kept = records.unpack(self._client.fetch(self._file(number)).content, self._pull.number)
        if not kept:
            raise UsageError(
                f"Record {number} cannot be read, so it cannot be told whether a blocker stands.",
                f"Use the release of git-debate that wrote it, or delete version {self._version} of the package.",
            )
        return kept

    def add(self, number: int, data: bytes) -> bool:
        """False if another run has taken that number."""
        try:
            self._client.send("PUT", self._file(number), data)
        except ForgeError as error:
            if error.status != 409:
                raise
            # It may be our own, if the answer to the first try was lost.
            return self._client.fetch(self._file(number)).content == data
        return True

    def _file(self, number: int) -> str:
        """The registry lies beside the API's version, not below it."""
        return f"/..{self._path}/{number}.zip"
