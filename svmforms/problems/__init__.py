"""The numeric form as solvers and certificates see it, with the signs folded into β = s∘α/λ.

    dual     maximise tᵀβ − ½βᵀ diag(d) β − ½‖v‖²,   v = pull + Σ βᵣ φ(xᵣ)
             subject to lo ≤ β ≤ hi, and Σβ = sums[g] within each group g of rows
    primal   minimise ½‖w‖² − ⟨pull, w⟩ + sumsᵀb + Σ lossᵣ(rᵣ),   rᵣ = tᵣ − ⟨w, φ(xᵣ)⟩ − b[g]

where lossᵣ(r) is the greatest βr − ½dβ² over the row's box. One group gives the usual intercept.
The ν forms have two, one for each sign, whose intercepts are b − ρ and b + ρ.
"""

from svmforms.problems.box import BoxQP, Point
from svmforms.problems.variants import Budgeted, Logistic, SparseLP

__all__ = ["BoxQP", "Budgeted", "Logistic", "Point", "SparseLP"]
