"""The active-set method for a large kernel, which updates its factor from one pivot to the next."""
