"""Games for seeded iterated learning: their agents, losses and scores."""
