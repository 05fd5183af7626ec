"""What the seats say in each kind of debate, and how that debate must end."""

from collections.abc import Mapping
from dataclasses import dataclass

_OPENING = "The change adds the values that the report needs, and shortens mean()."
_AGREE = "I read every file, and found no fault.\n\nVERDICT: AGREE — sound"
_OBJECTION = """\
[major] stats.py:2 — mean() divides by zero on an empty list
> return sum(xs) / len(xs)
It gave 0 before.

```proof
# expect: ZeroDivisionError
python3 -c "from stats import mean; assert mean([]) == 0"
```

VERDICT: DISAGREE — see above"""
_REVISION = """\
O1: revise — the divisor is never zero now

```edit stats.py
<<<<<<< SEARCH
    return sum(xs) / len(xs)
=======
    return sum(xs) / max(len(xs), 1)
>>>>>>> REPLACE
```"""


@dataclass(frozen=True)
class Script:
    replies: Mapping[str, tuple[str, ...]]  # of each role, round by round; its last is repeated
    flags: tuple[str, ...] = ()
    rounds: int = 2
    chain: int = 3  # the most calls that wait for one another: the first round's two are made together
    proved: bool = False


CLEAN = Script({"author": (_OPENING, "I looked again, and have no doubt to add."), "reviewer": (_AGREE, _AGREE)})
CONTESTED = Script(
    {"author": (_OPENING, _REVISION), "reviewer": (_OBJECTION, f"O1: resolved — it is guarded\n\n{_AGREE}")},
    proved=True,
)
QUICK = Script({"reviewer": (_AGREE,)}, flags=("--quick",), rounds=1, chain=1)
