"""Two workers with prefill and decode steps, and requests. Rank 1 is slower, and stalls in its step 45."""

import multiprocessing
import os
import time

import inferprof

STEPS_OF_A_REQUEST = 10


def serve(rank):
    for number in range(80):
        request, position = divmod(number, STEPS_OF_A_REQUEST)
        request, phase = f"r{rank}-{request}", "decode" if position else "prefill"
        if position == 0:
            inferprof.request(request, "arrived", tokens=100)
        with inferprof.section("forward"):
            time.sleep(0.001 * (1 + 2 * rank) * (1 if position else 3))
            if (rank, number) == (1, 45):
                time.sleep(0.4)
        inferprof.step(phase, tokens=position or 100, requests=[request])
        if position == STEPS_OF_A_REQUEST - 1:
            inferprof.request(request, "finished", tokens=STEPS_OF_A_REQUEST)


if __name__ == "__main__":
    workers = []
    for rank in range(2):
        os.environ["RANK"] = str(rank)
        workers.append(multiprocessing.get_context("spawn").Process(target=serve, args=[rank]))
        workers[-1].start()
    for worker in workers:
        worker.join()
