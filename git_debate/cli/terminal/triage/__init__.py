"""The screen of `git debate triage`."""
