"""The charts of the pages, built with Altair."""
