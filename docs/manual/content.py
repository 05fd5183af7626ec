"""The page's sections in order, with the text that the command line does not hold."""

from docs.manual import commands
from docs.manual.blocks import Code, Section, Terms

_DESCRIPTION = [
    "An author defends a change, a reviewer attacks it, and you are the referee. The reviewer raises objections, "
    "numbered O1, O2 and so on, and can back each with a proof: a script that is run in a sandbox. The author revises "
    "the code, argues or concedes. A debate ends in consensus, or is escalated for you to rule on.",
    "Both sides work in scratch checkouts. Accepted revisions reach your branch only through `git debate apply` or "
    "`--commit`. `discuss`, `panel`, `plan` and `tournament` debate a question or a task instead of a change.",
    "Progress goes to stderr and the result to stdout. Without a terminal nothing prompts.",
]
_SEATS = {
    "`claude`, `codex`, `gemini`, `opencode`, `grok`, `copilot`": "That agent CLI. Add `:MODEL` to choose its model.",
    "`openai:MODEL`, `anthropic:MODEL`, `ollama:MODEL`": "That HTTP API. `openai` is any compatible server.",
    "`cmd:COMMAND`": "Any program that reads its instructions on stdin and writes its reply on stdout.",
    "`me`": "You, in your editor; or an agent of yours, through `next` and `move`.",
    "`checks`": "Built-in static analysis, without a model. For `review` alone.",
    "Any other name": "A `[seats.NAME]` table of the configuration.",
}
_EXITS = {
    "0": "The change may go as it stands, or there is nothing to review. Outside a review: agreed or decided.",
    "1": "Consensus that the change must be altered, or its accepted revision is not applied yet.",
    "2": "Bad usage, configuration or input.",
    "3": "Escalated: you must rule.",
    "4": "Incomplete: a seat failed, a budget or the deadline ran out, or part of the change went unreviewed. "
    "`git debate resume` goes on.",
    "5": "Waiting for a move from the seat `me`.",
    "70": "A bug in git-debate. The message names a log.",
    "130": "Interrupted.",
}
_ENVIRONMENT = {
    "`GIT_DEBATE_AUTHOR`, `GIT_DEBATE_REVIEWER`": "One seat each. They go after flags and before the configuration.",
    "`GIT_DEBATE_SKIP`": "Set to 1, it lets a push through the hook unreviewed, and a commit starts no review.",
    "`GIT_DEBATE_ROLE`, `GIT_DEBATE_ROUND`, `GIT_DEBATE_KEY`": "Set for a `cmd:` seat: the move that is wanted of it.",
    "`OPENAI_API_KEY`, `OPENAI_BASE_URL`": "The key and the server of `openai:` seats.",
    "`ANTHROPIC_API_KEY`, `ANTHROPIC_BASE_URL`": "The key and the server of `anthropic:` seats.",
    "`OLLAMA_API_KEY`, `OLLAMA_HOST`": "The key, for ollama.com alone, and the server of `ollama:` seats.",
    "`GITHUB_TOKEN`, `GITHUB_API_URL`": "The token for GitHub, and the API of a GitHub Enterprise Server.",
    "`GH_ENTERPRISE_TOKEN`, `GH_HOST`": "The token for a GitHub Enterprise Server, and its host.",
    "`GITLAB_TOKEN`, `GITLAB_HOST`": "The token for GitLab, and the server that it is for. Default: gitlab.com.",
    "`GITEA_TOKEN`, `GITEA_SERVER_URL`": "The token for Gitea or Forgejo, and the server that it is for.",
    "`GH_TOKEN`, `GITHUB_REPOSITORY`": "They stand in for `GITHUB_TOKEN` and `--repo`.",
    "`XDG_CONFIG_HOME`, `XDG_CACHE_HOME`": "They replace `~/.config` and `~/.cache` below.",
    "`NO_COLOR`": "Turns colour off.",
}
_FILES = {
    "`.debate.toml`": "The repository's settings. If they name a command or a server, they need `git debate trust`.",
    "`~/.config/git-debate/config.toml`": "Your own settings, which apply where the repository's are silent.",
    "`REVIEW.md`, `AGENTS.md`": "The project's review rules, which both sides are given.",
    "`.debate/`": "A folder for each debate, with `topic.md`, `transcript.md`, `verdict.md` and `events.jsonl`.",
    "`.git/debate/`": "What you have trusted or dismissed, the blockers that stand, and what has been read.",
    "`.git/objects/pack/`": "Packs with a `.keep` file hold revisions, and uncommitted work that was reviewed. "
    "`git debate commits` lists and deletes them.",
    "`~/.cache/git-debate/`": "Scratch checkouts.",
}
_EXAMPLES: list[str | Code] = [
    "Review the last three commits with the agent CLIs that are logged in:",
    Code(["git debate review HEAD~3..HEAD"]),
    "Choose the seats, accept only revisions that pass the tests, then apply them:",
    Code(["git debate review --author claude --reviewer codex --test pytest", "git debate apply"]),
    "Check what is staged, without a model:",
    Code(["git debate review --staged --reviewer checks"]),
    "Overrule an objection:",
    Code(['git debate rule --dismiss O1 -m "No caller passes an empty list."']),
    "Have two models debate a design:",
    Code(['git debate discuss "Should sessions move to Redis?" --file design.md']),
]


def sections() -> list[Section]:
    verbs = dict(commands.leaves(commands.root()))
    seats = "A SEAT is who speaks in a role. With none named, the agent CLIs that are logged in debate."
    exits = "`show`, `list` and `next` exit 0 if they could read the debate, whatever its outcome. "
    exits += "`status` exits 1 if a blocker stands. "
    exits += "`run` exits as its command does, or with 124 if that was stopped and 125 if it could not be run."
    options = "Each command above names the shared options that it takes."
    return [
        Section("Synopsis", [Code([commands.synopsis(name, verb) for name, verb in verbs.items()])]),
        Section("Description", [*_DESCRIPTION]),
        Section("Commands", [*commands.commands(verbs)]),
        Section("Options", [options, commands.options(verbs)]),
        Section("Seats", [seats, Terms("Seat", _SEATS)]),
        Section("Exit status", [Terms("Code", _EXITS), exits]),
        Section("Environment", [Terms("Variable", _ENVIRONMENT)]),
        Section("Files", ["On macOS, your own settings and the cache are under `~/Library`.", Terms("Path", _FILES)]),
        Section("Examples", [*_EXAMPLES]),
    ]
