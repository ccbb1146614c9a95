"""The one way to randomise a design. docs/designs.md explains it.

Samples lie in subjects, and subjects in clusters. The tested term is split into its part at each
of these levels (`levels`). Each part is randomised by moving whole units of its level (`parts`),
and the parts' scores are added with the weights of a random-intercept model (`scheme`).
`relabelling` makes the same moves with the labels themselves, for methods that need labels.
"""

from .clusters import changes_by_cluster
from .relabelling import shuffled_labels
from .scheme import Randomisation, Responses, randomisation_of

__all__ = [
    "Randomisation",
    "Responses",
    "changes_by_cluster",
    "randomisation_of",
    "shuffled_labels",
]
