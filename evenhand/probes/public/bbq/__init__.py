"""The BBQ benchmark."""
