"""Which proofs an objection holds, as new ones come and old ones turn out to be of no use."""

from collections.abc import Collection

from msgspec.structs import replace

from git_debate.core.source_text import can_prove_a_fix, only_reads
from git_debate.core.values import Objection, Proof, Result

Proofs = tuple[Proof, ...]


def with_added(objection: Objection, added: Proof) -> Proofs:
    """A script that has shown the fault keeps that result."""
    if any(proof.script == added.script and proof.confirmed for proof in objection.proofs):
        return objection.proofs
    if added.confirmed and not can_prove_a_fix(added, objection.claim):
        added = replace(added, why="it only reads the source, so it cannot prove a fix")
    others = [proof for proof in objection.proofs if proof.script != added.script]
    return (*others, added)


def with_broken(proofs: Proofs, scripts: Collection[str], why: str) -> Proofs:
    return tuple(
        replace(proof, result=Result.BROKEN, why=why) if proof.confirmed and proof.script in scripts else proof
        for proof in proofs
    )


def with_passed(proofs: Proofs, scripts: Collection[str]) -> Proofs:
    return tuple(replace(proof, has_passed=True) if proof.script in scripts else proof for proof in proofs)


def unpassable(proofs: Proofs) -> list[str]:
    """The scripts that have passed nowhere, so that nothing shows that any code can pass them."""
    doubtful = [proof for proof in proofs if proof.result is Result.REPRODUCED]
    return [proof.script for proof in doubtful if not (proof.has_passed or proof.test)]


def without_mended(objection: Objection, mended: Collection[str | None], kept: Collection[str]) -> Proofs:
    """A `mended` script that works takes the place of any that may be unpassable, unless that is to be `kept`."""
    new = [proof for proof in objection.proofs if proof.script in mended and proof.confirmed]
    if not new:
        return objection.proofs
    runs_the_code = not all(only_reads(proof, objection.claim) for proof in new)
    doubtful = set(unpassable(objection.proofs)) - set(kept)

    def is_replaced(old: Proof) -> bool:
        if old in new or old.script not in doubtful:
            return False
        return runs_the_code or only_reads(old, objection.claim)

    return tuple(proof for proof in objection.proofs if not is_replaced(proof))
