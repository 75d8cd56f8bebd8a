"""The replies behind a figure, picked and read in one way for the report and for `show`."""
