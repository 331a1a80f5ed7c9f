"""A Reactor model's use of the profiler, after changing the import."""

import threading

from inferprof.compat.reactor import CudaTimingMode, get_ctx, get_profiler, profile_fn


@profile_fn("decode")
def decode():
    pass


profiler = get_ctx().profiler()
for frames in (3, 2, 1):
    for _ in range(frames):
        with profiler.section("frame_pipeline") as frame:
            timer = profiler.timer("first_frame")
            timer.start()
            with profiler.section("model/forward", cuda_timing=CudaTimingMode.EVENT):
                decode()
            stopper = threading.Thread(target=timer.stop)
            stopper.start(), stopper.join()
        assert frame.elapsed_ms > 0
    if frames > 1:
        get_profiler().flush()
        get_profiler().flush()
