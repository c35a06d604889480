"""Any cone program, through a general solver such as Clarabel."""
