"""From a nearly optimal point of a box to the exact optimum."""
