"""The stated limits. docs/reviewing.md lists them."""

MOST_ROUNDS = 100
MOST_SECONDS = 86_400
MOST_REPLY_BYTES = 1_000_000
MOST_OUTPUT_BYTES = 64_000_000  # of an agent CLI or an analyser, whose output holds more than the reply
MOST_CONFIG_BYTES = 100_000
MOST_RULES_BYTES = 50_000  # of one file of review rules, or one template
MOST_DIFF_LINES = 500_000
MOST_DIFF_BYTES = 100_000_000
MOST_REVIEWERS = 8
MOST_AGENTS = 64  # in a tournament
MOST_TASK_BYTES = 400_000  # of a question, a rubric or a baseline, and of all the files shown with it
MOST_JOBS = 64
PART_BYTES = 120_000
LEAST_PART_BYTES = 1_000
