"""From a record to text: briefs, Markdown documents and JSON."""
