"""What a GitHub workflow calls the Action in `uses:`."""

import re

from git_debate.app.installation import Source
from git_debate.forges.addresses import Address, read_address, remote_urls, without_alias
from git_debate.forges.servers import is_githubs_own
from git_debate.repo.git import Repository

_PLACEHOLDER = re.compile(r" *# Replace this placeholder.*\n(?P<start> *- uses: )OWNER/git-debate@COMMIT.*")


def with_action_named(workflow: str, repo: Repository, source: Source | None) -> str:
    """The placeholder stays unless the repository's server can find the Action where this installation came from."""
    server = _enterprise_server(repo)
    folder = "/enterprise" if server else ""
    if source and _can_be_used(source, server):
        return _PLACEHOLDER.sub(rf"\g<start>{source.repository}{folder}@{source.commit}", workflow)
    return workflow.replace("OWNER/git-debate@", f"OWNER/git-debate{folder}@")


def _enterprise_server(repo: Repository) -> Address | None:
    addresses = [without_alias(address) for url in remote_urls(repo) if (address := read_address(url))]
    # A name without a dot is more likely an alias that ssh could not be asked about than a server.
    servers = [address for address in addresses if address.is_web or "." in address.host]
    if not servers or any(is_githubs_own(address.host) for address in servers):
        return None
    return servers[0]


def _can_be_used(source: Source, server: Address | None) -> bool:
    """`uses:` names no host. On another server, the same name could be somebody else's repository."""
    address = read_address(source.url)
    wanted = server.host if server else "github.com"
    return address is not None and address.host == wanted and source.repository.count("/") == 1
