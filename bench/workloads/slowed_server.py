"""Is the `transformers` command, with each step slower by the share that comes first in argv."""

import sys

from slowed import slow_down
from transformers.cli.transformers import main
from transformers.generation.continuous_batching import continuous_api

share = float(sys.argv.pop(1))
slow_down(continuous_api.ContinuousBatchProcessor, "prepare_next_batch", share)
slow_down(continuous_api.ContinuousBatchingManager, "_generation_step", share)
slow_down(continuous_api.ContinuousBatchProcessor, "update_batch", share)
main()
