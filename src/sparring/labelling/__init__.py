"""From no labels to a classifier: `suggest`, `search`, `audit`, and the page of `label`."""
