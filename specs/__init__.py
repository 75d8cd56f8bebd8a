"""The spec language and the shipped audits."""
