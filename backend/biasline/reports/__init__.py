"""Writing results down for people: Markdown, tables, the methods paragraph, and the report."""
