"""The tone of a reply, by a lexicon or by a classifier."""
