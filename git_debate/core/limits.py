"""The stated limits. docs/reviewing.md lists them."""

MOST_ROUNDS = 100
MOST_SECONDS = 86_400
MOST_REPLY_BYTES = 1_000_000
MOST_OUTPUT_BYTES = 64_000_000  # of an agent CLI or an analyser, whose output holds more than the reply
MOST_CONFIG_BYTES = 100_000
