"""One person in real text, replaced by another: names, addresses, titles and pronouns."""
