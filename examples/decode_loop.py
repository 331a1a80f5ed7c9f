"""A stand-in for a decoding loop, to try the regression gate on."""

import argparse
import time

import inferprof

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sample-ms", type=float, default=1, help="how long sampling a token takes")
options = parser.parse_args()

for _ in range(50):
    with inferprof.section("decode"):
        with inferprof.section("forward"):
            time.sleep(0.004)
        with inferprof.section("sample"):
            time.sleep(options.sample_ms / 1000)
