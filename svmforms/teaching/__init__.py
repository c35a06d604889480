"""For lecturers: homework with its key, SMO one step at a time, and multipliers as prices."""

from svmforms.teaching.exercises import exercise
from svmforms.teaching.prices import price
from svmforms.teaching.smo_steps import smo
from svmforms.teaching.worked import worked

__all__ = ["exercise", "price", "smo", "worked"]
