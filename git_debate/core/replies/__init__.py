"""Reading a seat's reply. Decoration is forgiven; a verdict is never guessed; a doubtful objection counts."""

from git_debate.core.replies.items import read_items
from git_debate.core.replies.lines import split_lines
from git_debate.core.replies.verdicts import read_question, read_verdict
from git_debate.core.topic import Role
from git_debate.core.values import ParsedReply, Verdict


def read_reply(text: str, role: Role) -> ParsedReply:
    lines = split_lines(text)
    verdict, reason = read_verdict(lines)
    if role is Role.AUTHOR and verdict is not Verdict.NEEDS_USER:
        verdict, reason = None, ""
    claims, responses = read_items(lines, role)
    question = read_question(lines, reason) if verdict is Verdict.NEEDS_USER else ""
    return ParsedReply(verdict, reason, question, claims, responses)
