"""Which threads drill-down starts from. CPU times are written out, so no clock is involved."""

from inferprof._lines.thread_samples import ThreadSamples


def window(samples, leaves_out_idle=True, **loads):
    for thread, (name, load) in enumerate(loads.items()):
        for tick in range(11):
            samples.add(thread, name, 0.01, tick * 0.01 * load)
    return {name for name, _ in samples.take(leaves_out_idle)}


def test_one_burst_does_not_make_an_idle_thread_a_worker():
    samples = ThreadSamples()
    assert window(samples, main=0.8, heartbeat=0.01, decoder=0.15) == {"main"}
    assert window(samples, main=0.3, heartbeat=0.5, decoder=0.15) == {"main", "decoder"}
    assert window(samples, main=0.8, heartbeat=0.01, decoder=0.15) == {"main", "decoder"}


def test_all_threads_count_when_none_is_busy_or_the_start_is_named():
    assert window(ThreadSamples(), main=0.05, reader=0) == {"main", "reader"}
    assert window(ThreadSamples(), leaves_out_idle=False, main=0.9, reader=0) == {"main", "reader"}
