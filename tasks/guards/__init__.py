"""Checks that every run gets. They show that the audit could have seen a gap."""
