"""DAGAN: a generator of new samples for classes that it never saw."""
