"""What the seats say in each kind of debate, and how that debate must end."""

from collections.abc import Mapping
from dataclasses import dataclass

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
    replies: Mapping[str, str]  # by the key of the call, in the order of the debate
    rounds: int
    chain: int  # the most calls that wait for one another
    proved: bool = False


CLEAN = Script({"r1/reviewer": _AGREE}, rounds=1, chain=1)
CONTESTED = Script(
    {
        "r1/reviewer": _OBJECTION,
        "r2/author": _REVISION,
        "r2/reviewer": f"O1: resolved — it is guarded\n\n{_AGREE}",
        "r2/fix": _AGREE,
    },
    rounds=2,
    chain=3,  # the fix is reviewed while the reviewer answers
    proved=True,
)
