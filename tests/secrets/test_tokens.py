"""Tokens are known by their format wherever they stand. Placeholders are not, and a comment can allow one."""

import base64
import random
import string
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from git_debate.secrets import PLACEHOLDER, find, masked, tokens
from git_debate.secrets.added import added_secrets

HEX, BASE32 = "0123456789abcdef", string.ascii_uppercase + "234567"


def drawn(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(length + seed).choices(alphabet, k=length))


def blockers(*lines):
    patch = f"--- a/a\n+++ b/a\n@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)
    return added_secrets([("a", patch, find(patch))])


GITHUB = "ghp_" + drawn(36)
COMMON = [
    GITHUB,
    "AKIA" + drawn(16, BASE32),
    "AIza" + drawn(35),
    "glpat-" + drawn(20),
    "sk-ant-oat01-" + drawn(95),
    "sk-proj-" + drawn(100),
    "sk_live_" + drawn(24),
    "xoxb-2048731906-7731904468123-" + drawn(24),
    "https://hooks.slack.com/services/T04KX9Q/B07M2ZD/" + drawn(24),
    "pypi-AgEIcHlwaS5vcmc" + drawn(80),
    f"SG.{drawn(22)}.{drawn(43)}",
    "hf_" + drawn(34, string.ascii_letters),
    "npm_" + drawn(36),
    "whsec_" + drawn(32),
    f"MT{drawn(24)}.G{drawn(5)}.{drawn(38)}",
]
OF_THE_SCANNER = [
    "dop_v1_" + drawn(64, HEX),
    "shpat_" + drawn(32, HEX),
    "dapi" + drawn(32, HEX),
    "gsk_" + drawn(52),
    "lin_api_" + drawn(40),
    "hvs." + drawn(95),
    "sk-or-v1-" + drawn(64, HEX),
    "dckr_pat_" + drawn(27),
]


@pytest.mark.parametrize("token", COMMON + OF_THE_SCANNER)
def test_a_token_is_a_blocker_and_is_masked_wherever_it_stands(token):
    for form in ("%s", 'x = "%s"', "<k>%s</k>", "é get(%s)", "https://h.test/?k=%s&a=1", "[%s, 1]"):
        line = form % token
        assert [claim.line for claim in blockers("first", line)] == [2], form
        assert PLACEHOLDER.sub("%s", masked(line)) == form


def test_drawn_tokens_are_never_taken_for_placeholders():
    for seed in range(500):
        assert find("AKIA" + drawn(16, BASE32, seed)), seed
        assert find("dop_v1_" + drawn(64, HEX, seed)), seed


@pytest.mark.parametrize("form", ["aws_secret_access_key = %s", 'AWS_SECRET_KEY: "%s"'])
def test_the_secret_key_of_aws_is_known_by_its_name(form):
    assert len(blockers(form % drawn(40))) == 1
    assert not blockers(form % drawn(40, HEX))


@pytest.mark.parametrize(
    "form",
    ["https://api.telegram.org/bot7304918265:AA%.33s/send", "https://discord.com/api/webhooks/1204918265730491826/%s"],
)
def test_a_token_that_is_part_of_a_url(form):
    assert len(blockers(form % drawn(68))) == 1
    assert drawn(68)[:20] not in masked(form % drawn(68))


def test_a_token_inside_base64_is_found():
    encoded = base64.b64encode(f"deploy:{GITHUB}".encode()).decode()
    assert len(blockers(f"  data: {encoded}")) == 1
    assert encoded not in masked(f"  data: {encoded}")


@pytest.mark.parametrize(
    "line",
    [
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0." + drawn(43),
        "phc_" + drawn(43),
        f"postgres://app:{drawn(24)}@db.corp.net/app",
        f"DATADOG_API_KEY = '{drawn(32, HEX)}'",
    ],
)
def test_what_is_guessed_or_often_public_is_masked_and_stops_nothing(line):
    assert PLACEHOLDER.search(masked(line))
    assert not blockers(line)


@pytest.mark.parametrize(
    "token",
    [
        "ghp_" + "0" * 36,
        "ghp_" + "X" * 36,
        "ghp_" + string.digits + string.ascii_lowercase,
        "xoxb-123-abc",
        "AccountKey=Eby8vdM02xNOcqFlqUwJ" + drawn(66) + "==",
        "xoxb-000000000000-000000000000-" + "a" * 24,
        "AKIAIOSFODNN7" + "EXAMPLE",
        "sk-ant-api03-your-key-goes-here-" + "-" * 40,
        "https://hooks.slack.com/services/T00000000/B00000000/" + "X" * 24,
        "dop_v1_" + "0" * 64,
        "sk_live_" + "1234" * 6,
    ],
)
def test_a_placeholder_is_no_secret(token):
    assert not blockers(f"TOKEN={token}")
    assert masked(f"Use {token}.") == f"Use {token}."


@pytest.mark.parametrize("token", [GITHUB, OF_THE_SCANNER[0]])
@pytest.mark.parametrize("comment", ["# gitleaks:allow", "// pragma: allowlist secret", "<!-- gitleaks:allow -->"])
def test_a_comment_allows_the_token_on_its_line_which_is_still_masked(token, comment):
    lines = [f'a = "{token}"  {comment}', f'b = "ghp_{drawn(36, seed=1)}"']
    assert [claim.line for claim in blockers(*lines)] == [2]
    assert token not in masked(lines[0])


def test_a_comment_can_allow_the_next_line():
    assert not blockers("# pragma: allowlist nextline secret", GITHUB)
    assert blockers("# pragma: allowlist nextline secret", "", GITHUB)


def test_a_comment_before_or_after_a_private_key_allows_all_of_it():
    begin, end = (f"-----{word} PRIVATE " + "KEY-----" for word in ("BEGIN", "END"))
    key = [f'KEY = """{begin}', drawn(64), drawn(64, seed=1), f'{end}"""']
    assert len(blockers(*key)) == 1
    assert not blockers("# pragma: allowlist nextline secret", *key)
    assert not blockers(*key[:-1], f"{key[-1]}  # gitleaks:allow")


def test_threads_that_need_the_scanner_at_once_share_one(monkeypatch):
    def load():
        time.sleep(0.1)
        return object()

    monkeypatch.setattr(tokens, "_load_scanner", cache(load))
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: tokens._scanner(), range(2))
    assert first is second
