"""Words, names and numerals in running text."""
