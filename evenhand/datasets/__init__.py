"""The public data sets: their pinned files, and how they are fetched."""
