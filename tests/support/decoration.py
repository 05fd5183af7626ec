"""The ways in which models dress a labelled value, and those in which they mention one without giving it."""

DRESSES = [
    "{label}: {value}",
    "**{label}:** {value}",
    "**{label}**: {value}",
    "**{label}: {value}**",
    "{label}: **{value}**",
    "- {label}: {value}",
    "1. **{label}** — {value}",
    "{label} - {value}",
    "### {label}: {value}",
    "## {label}\n\n{value}",
    "**{label}**\n{value}",
    "{label}:\n{value}",
    "✅ {label}：  {value}",
]
MENTIONS = [
    "> {}",
    "```\n{}\n```",
    "~~~text\n{}\n~~~",
    "<think>\n{}\n</think>",
    'The brief asks for a line. "{}" is one.',
    "I will not write {}",
    "An example:\n\n    {}",
]


def decorated(chance, label, value):
    return chance.choice(DRESSES).format(label=label, value=value)


def hidden(chance, line):
    return chance.choice(MENTIONS).format(line)
