"""Where NumPy's behaviour has changed, its spellings follow the version that is installed."""

import numpy as np


def _is_at_least(version: str) -> bool:
    return bool(np.lib.NumpyVersion(np.__version__) >= f"{version}.0.dev0")


SINCE_2_5 = _is_at_least("2.5")
SINCE_2_6 = _is_at_least("2.6")
