"""A fitted tree as rules, Python, SQL and DOT."""
