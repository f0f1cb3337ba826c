"""Every command and Python verb, timed on small and large inputs beside a floor."""
