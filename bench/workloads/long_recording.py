"""Records COUNT sections into FOLDER, with 200 nested paths on 8 threads."""

import sys
from concurrent.futures import ThreadPoolExecutor

import inferprof
from inferprof import section

THREADS = 8
# Each stage has 6 parts of 3 details, so the 8 stages have 200 paths.
STAGES = [f"stage {number}" for number in range(8)]
PARTS = [f"part {number}" for number in range(6)]
PATHS = 200


def work(rounds: int) -> None:
    for _ in range(rounds):
        for stage in STAGES:
            with section(stage):
                for part in PARTS:
                    with section(part):
                        with section("read"):
                            pass
                        with section("compute"):
                            with section("write"):
                                pass


folder, count = sys.argv[1], int(sys.argv[2])
with inferprof.record(folder), ThreadPoolExecutor(THREADS) as pool:
    list(pool.map(work, [count // PATHS // THREADS] * THREADS))
