"""Steps whose effect on a data set is easy to tell."""

import numpy as np
import sonoloom

HALF = {"type": "Gain", "gain_db": 20 * np.log10(0.5)}
ANY_GAIN = {"type": "Gain", "gain_db": [-20, 0]}
FASTER = {"type": "Speed", "factor": 2}
MIX = {"type": "Mix", "clips_path": "input:"}


def chain_of(*steps, **more):
    return sonoloom.Chain.from_dict({"transforms": steps, **more})
