"""Values, events, replay, the reply grammar and the objection ledger. No I/O."""
