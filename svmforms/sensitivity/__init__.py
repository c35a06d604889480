"""What would change: derivatives of the optimum, and the optimum without each row."""

from svmforms.sensitivity.derivatives import Derivative, derivative
from svmforms.sensitivity.left_out import LeaveOneOut, leave_one_out

__all__ = ["Derivative", "LeaveOneOut", "derivative", "leave_one_out"]
