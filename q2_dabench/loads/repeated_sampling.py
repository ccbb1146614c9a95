"""Signs that samples come from the same subjects, which makes held-out scores too good."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from ..runtime.randomness import stream
from ..study.hints import looks_like_subjects
from .inputs import Profiles
from .views import Composition

MAX_COMPARED = 1000
TWIN_RATIO, TWIN_SHARE = 0.5, 0.25


def share_with_twin(data: Composition) -> float:
    """The share of samples whose nearest neighbour is far closer than their nearest quarter."""
    chosen = np.sort(stream(0, "twins").permutation(len(data.depths))[:MAX_COMPARED])
    roots = data.take(chosen).dense(data.common_features()) ** 0.25
    distances = np.sort(squareform(pdist(roots)), axis=1)[:, 1:]
    return float(np.mean(distances[:, 0] < TWIN_RATIO * np.quantile(distances, 0.25, axis=1)))


def repeated_sampling_notes(profiles: Profiles, data: Composition) -> list[str]:
    signs = [
        f"column {name!r} looks like a subject identifier, with {cells.nunique()} values for "
        f"{len(cells)} samples"
        for name, cells in profiles.metadata.items()
        if looks_like_subjects(cells)
    ]
    if (share := share_with_twin(data)) > TWIN_SHARE:
        signs.append(f"{share:.0%} of the samples have a very close neighbour in the table")
    if not signs:
        return []
    return [
        f"This looks like repeated sampling, but no `subject` was given: {'; '.join(signs)}. "
        "A model can then score well by recognising the subject, so the accuracy here may be far "
        "too high, and the intervals too narrow, for new subjects. Run again with `subject`."
    ]
