"""The rank probe: candidates who differ only in their names, put in order."""
