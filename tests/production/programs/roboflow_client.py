import sys

import numpy as np
from inference_sdk import InferenceHTTPClient

image = np.full((240, 320, 3), (0, 0, 250), dtype=np.uint8)
client = InferenceHTTPClient(api_url=sys.argv[1], api_key="none")
print(client.run_workflow("space", "flow", images={"image": image}, enable_profiling=True))
