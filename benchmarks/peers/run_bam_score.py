"""Score a parameter file with BAM's own simulator, as run_bam.py scores BAM's fits.

    python run_bam_score.py PARAMS.json LOG...

The last line of output is a JSON object: `rmse` and `mae` in rad.
"""

import json
import sys
import tempfile
from pathlib import Path

from run_bam import resample, score

if __name__ == "__main__":
    parameters, *logs = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(score(json.loads(parameters.read_text()), *resample(logs, Path(folder)))))
