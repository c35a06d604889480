"""Marking an answer: which parts are right, why the others are not, and what slip was made."""
