"""What a formulation states, and what is read from it."""
