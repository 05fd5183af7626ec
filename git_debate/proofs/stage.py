"""Where a run's files are, and where the script finds them."""

from pathlib import Path

from msgspec import Struct

from git_debate.proofs.values import Workspace


class Stage(Struct, frozen=True):
    workspace: Workspace
    private: Path  # this run's own folder
    remounted: bool  # only bubblewrap can show a folder at another path

    @property
    def kit(self) -> Path:
        """The script and whatever else we write for it to read."""
        return self.private / "kit"

    @property
    def seen_kit(self) -> Path:
        return Path("/run/git-debate") if self.remounted else self.kit

    @property
    def seen_tree(self) -> Path:
        return self.workspace.top if self.remounted else self.workspace.tree

    def write(self, name: str, text: str) -> Path:
        """Add a file to the kit, and give the path at which the script finds it."""
        path = self.kit / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="surrogateescape"))
        path.chmod(0o755)
        return self.seen_kit / name

    def folder(self, name: str) -> Path:
        """A writable folder that lasts as long as the run."""
        path = self.private / "writable" / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def moved(self, path: Path) -> Path | None:
        """For a path in the user's checkout, the same place in the tree under test."""
        for checkout in self.workspace.checkouts:
            if path.is_relative_to(checkout):
                return self.seen_tree / path.relative_to(checkout)
        return None
