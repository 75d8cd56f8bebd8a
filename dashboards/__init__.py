"""Charts and pages, drawn from the warehouse alone."""
