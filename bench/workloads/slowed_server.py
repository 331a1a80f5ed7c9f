"""Is the `transformers` command, with each step slower by the share in the variable SLOWER_BY."""

import os

from slowed import slow_down
from transformers.cli.transformers import main
from transformers.generation.continuous_batching import continuous_api

# The engine runs in a spawned process, which imports this file again.
share = float(os.environ["SLOWER_BY"])
slow_down(continuous_api.ContinuousBatchProcessor, "prepare_next_batch", share)
slow_down(continuous_api.ContinuousBatchingManager, "_generation_step", share)
slow_down(continuous_api.ContinuousBatchProcessor, "update_batch", share)
if __name__ == "__main__":
    main()
