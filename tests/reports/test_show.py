"""show --format sarif and --format html."""

import base64
import hashlib
import os
import re
import shutil
import sys
from html.parser import HTMLParser
from urllib.parse import unquote_to_bytes

import pytest

from git_debate.reports.html import MAX_ROWS
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, MINOR, REVISED

CONCEDED = {"reviewer": BLOCKER + MINOR + DISAGREE, "author": "O1: concede — true"}
PROOF = f"```proof\n# expect: ZeroDivisionError\n{sys.executable} -Sc 'import stats; stats.mean([])'\n```\n\n"
MARKUP = '</pre></title><script>alert(1)</script><img src="x"> {0} [a](b) \x1b[2J\u202e'


@pytest.fixture
def sarif(schemas):
    def run(world):
        log = world.run("show", "--format", "sarif").json
        schemas.sarif_validator().validate(log)
        return log["runs"][0]

    return run


def place(result):
    location = result["locations"][0]["physicalLocation"]
    return location["artifactLocation"]["uri"], location.get("region", {}).get("startLine")


class TestSarif:
    def test_gives_each_objection_a_level_and_a_place(self, world, sarif):
        world.debate(CONCEDED)
        run = sarif(world)
        assert {(r["level"], *place(r)) for r in run["results"]} == {
            ("error", "stats.py", 2),
            ("warning", "stats.py", 1),
        }
        assert all(run["tool"]["driver"]["rules"][r["ruleIndex"]]["id"] == r["ruleId"] for r in run["results"])
        assert run["invocations"][0]["executionSuccessful"]

    def test_a_fingerprint_survives_a_moved_line_and_other_words(self, world, sarif):
        world.debate(CONCEDED)
        before = {r["level"]: r["partialFingerprints"] for r in sarif(world)["results"]}
        shutil.rmtree(world.repo / ".git/debate/memory")
        world.commit({"stats.py": "import os\n\n\n" + BUGGY})
        world.debate({**CONCEDED, "reviewer": "[major] stats.py:5 — a crash\n\n" + DISAGREE}, target="HEAD~2..HEAD")
        (after,) = sarif(world)["results"]
        assert place(after) == ("stats.py", 5)
        assert after["partialFingerprints"] == before["error"] != before["warning"]

    def test_odd_paths_are_uris(self, world, sarif):
        names = ["a b/c#d?%41.py", "c:é.py", os.fsdecode(b"\xff.py")]
        world.commit(dict.fromkeys(names, "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"))
        world.run("review", "HEAD", "--reviewer", "checks", "--rounds", "1")
        uris = {place(result)[0] for result in sarif(world)["results"]}
        assert {unquote_to_bytes(uri) for uri in uris} == set(map(os.fsencode, names))
        assert all(re.fullmatch(r"[\w./%-]+", uri, re.ASCII) for uri in uris)

    def test_a_dismissed_objection_is_suppressed_with_the_reason(self, world, sarif):
        world.debate(CONCEDED)
        world.run("rule", "--dismiss", "O1", "-m", "Callers check.")
        for _ in ("ruled here", "remembered"):
            found = {r["properties"]["objection"]: r.get("suppressions") for r in sarif(world)["results"]}
            assert (found["O1"][0]["justification"], found["O2"]) == ("Callers check.", None)
            world.debate(CONCEDED, "--rounds", "1")

    def test_a_fixed_objection_stays_until_its_revision_is_applied(self, world, sarif):
        world.debate(REVISED)
        assert [result["properties"]["state"] for result in sarif(world)["results"]] == ["resolved"]
        world.run("apply")
        assert sarif(world)["results"] == []

    def test_an_objection_to_a_revision_is_placed_at_the_head(self, world, sarif):
        revise = {"say": "O1: revise — done", "write": {"stats.py": "# Means.\n\n" + FIXED}}
        later = "O1: resolved\n\n[minor] stats.py:3 — xs says little\n\n" + AGREE
        world.debate({**REVISED, "r2/author": revise, "r2/reviewer": later})
        assert sorted(map(place, sarif(world)["results"])) == [("stats.py", 1), ("stats.py", 2)]

    @pytest.mark.parametrize("reviewer", [{"exit": 1}, "Looks fine."])
    def test_a_review_that_did_not_happen_is_not_successful(self, world, sarif, reviewer):
        world.debate({"reviewer": reviewer})
        (invocation,) = sarif(world)["invocations"]
        assert not invocation["executionSuccessful"]
        assert "stats.py was not reviewed" in str(invocation["toolExecutionNotifications"])

    def test_text_holds_no_placeholder_or_link_and_no_place_leaves_the_tree(self, world, sarif):
        world.debate({"reviewer": f"[major] ../../x.py:2 — bad {MARKUP}\n\n{DISAGREE}"}, "--rounds", "1")
        (result,) = sarif(world)["results"]
        assert "{{0}} [a] (b)" in result["message"]["text"]
        assert place(result) == ("stats.py", None)


class Page(HTMLParser):
    def __init__(self, world):
        super().__init__()
        run = world.run("show", "--format", "html")
        assert (run.code, run.err) == (0, "")
        self.source, self.tags, self.text = run.out, [], ""
        self.feed(run.out)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def in_order(self, *texts):
        return re.search(".*".join(map(re.escape, texts)), self.text, re.DOTALL)


class TestHtml:
    def test_holds_the_verdict_the_objection_at_its_line_its_proof_and_the_rounds(self, world):
        world.debate({**REVISED, "r1/reviewer": BLOCKER + PROOF + DISAGREE}, "--proofs", "unsandboxed")
        assert Page(world).in_order(
            "Blocked: 1 fault", "not applied", "git debate apply",
            "if not xs:", "return sum(xs) / len(xs)", "divides by zero", "regression",
            "On the base", "exit 0", "On the head", "exit 1", "Traceback", "On revision", "max(len(xs), 1)", "Round 2",
        )  # fmt: skip

    def test_text_stays_text_and_nothing_is_loaded(self, world):
        world.commit({"<img src=x>.py": f"# {MARKUP}\n", "stats.py": FIXED}, MARKUP)
        world.debate({"reviewer": f"[major] stats.py:2 — bad {MARKUP}\n{MARKUP}\n\n{DISAGREE}"}, "--rounds", "1")
        page = Page(world)
        assert not {tag for tag, _ in page.tags} & {"script", "img", "link"}
        assert all(attributes.get("href", "#")[0] == "#" for _, attributes in page.tags)
        assert "<script>alert(1)</script>" in page.text
        assert not {"\x1b", "\u202e"} & set(page.text)
        (policy,) = [attributes["content"] for _, attributes in page.tags if "http-equiv" in attributes]
        style = hashlib.sha256(re.search("(?s)<style>(.*)</style>", page.source)[1].encode()).digest()
        assert policy.startswith(f"default-src 'none'; style-src 'sha256-{base64.b64encode(style).decode()}';")

    def test_secrets_are_masked(self, world):
        secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
        world.commit({"conf.py": f'TOKEN = "{secret}"\n'})
        world.debate({"reviewer": AGREE}, "--rounds", "1")
        page = Page(world)
        assert secret not in page.source
        assert page.in_order('TOKEN = "[REDACTED:', "a secret is added")

    def test_it_renders_when_the_commits_are_gone(self, world, sarif):
        world.debate(CONCEDED)
        (world.repo / ".git").rename(world.root / "gone")
        world.git("init", "-q")
        assert Page(world).in_order("no longer in this repository", "stats.py", "report() passes an empty list")
        assert len(sarif(world)["results"]) == 2

    def test_a_huge_diff_is_cut_but_keeps_the_lines_under_dispute(self, world):
        world.commit({"big.txt": "".join(f"line {n}\n" for n in range(1, 30_001))})
        world.debate({"reviewer": "[major] big.txt:25000 — wrong\n\n" + DISAGREE}, "--rounds", "1")
        page = Page(world)
        assert page.source.count("<tr") < MAX_ROWS + 100
        assert page.in_order("left out of this page", "line 25000", "wrong", "line 25001", "left out of this page")


def test_a_debate_without_a_change_is_refused_clearly(world):
    world.debate({"reviewer": AGREE}, "--quick")
    events = world.folders[0] / "events.jsonl"
    events.write_text(events.read_text().replace('"format":"review"', '"format":"panel"'))
    world.run("trust", world.folders[0].name)
    for command in (("show", "--format", "sarif"), ("comment", "--dry-run")):
        assert world.run(*command).refused("is a panel debate", "--format markdown")
