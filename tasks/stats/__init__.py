"""From scores to estimates."""
