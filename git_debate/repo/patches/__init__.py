"""Patch files as people save them: from bytes to clean diffs, and from those to commits where they fit."""
