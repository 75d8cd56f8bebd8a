"""Rules about English: text in, facts out."""
