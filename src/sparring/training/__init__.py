"""The one loop, and the runs and jobs around it."""
