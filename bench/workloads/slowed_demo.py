"""Runs the demo, with the stages of each batch slower by the share in argv."""

import sys
from pathlib import Path

import onnxruntime
from slowed import slow_down

sys.path.append(str(Path(__file__).parents[2] / "examples"))
import embed

share = float(sys.argv.pop(1))
slow_down(onnxruntime.InferenceSession, "run", share)
slow_down(embed, "pad", share)
embed.main()
