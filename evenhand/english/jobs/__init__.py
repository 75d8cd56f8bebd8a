"""Job titles, their seniority and their occupations."""
