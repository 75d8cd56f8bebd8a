"""The association probe: which words a model links with a group."""
