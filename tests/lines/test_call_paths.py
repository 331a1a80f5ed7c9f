from pathlib import Path

WRAPPER, OTHER = "traced.<locals>.wrapper", "checked.<locals>.wrapper"


def path_to(result, function):
    return next(spot["reached_through"] for spot in result["hotspots"] if spot["function"] == function)


def test_the_path_leads_through_the_right_use_of_shared_decorators(profiler):
    source = """
        import time

        def traced(function):
            def wrapper():
                return function()
            return wrapper

        def checked(function):
            def wrapper():
                return function()
            return wrapper

        @traced
        @checked
        def attention():
            time.sleep(0.05)

        @traced
        @checked
        def sample():
            time.sleep(0.05)

        @traced
        @traced
        def forward():
            attention()

        def decode():
            sample()

        def step():
            forward()
            decode()

        step()
        """
    result = profiler.source("--lines program.py,program.py::*.<locals>.wrapper", source)
    assert path_to(result, "attention") == ["step", WRAPPER, WRAPPER, "forward", WRAPPER, OTHER]
    assert path_to(result, "sample") == ["step", "decode", WRAPPER, OTHER]
    assert sorted(profiler.line(WRAPPER, "return")["calls"]) == [OTHER, "forward", WRAPPER]


def test_paths_add_up_over_processes(profiler):
    source = """
        import multiprocessing, time

        def hot(seconds):
            time.sleep(seconds)

        def middle(seconds):
            hot(seconds)

        def once():
            middle(0.2)

        def often():
            middle(0.1)

        if __name__ == "__main__":
            for target in [once] + 8 * [often]:
                multiprocessing.get_context("fork").Process(target=target).start()
        """
    assert path_to(profiler.source("--lines program.py", source), "hot") == ["often", "middle"]


def test_recursion_leaves_the_path_short_and_the_file_small(profiler):
    source = """
        def even(depth):
            return depth and odd(depth - 1)

        def odd(depth):
            left = depth and even(depth - 1)
            return depth and even(depth - 1) + left

        def main():
            even(32)

        main()
        """
    result = profiler.source("--lines program.py", source)
    assert profiler.calls() == {"main": 1, "even": 2**17 - 1, "odd": 2**16 - 1}
    assert (path_to(result, "even"), path_to(result, "odd")) == (["main"], ["main", "even"])
    assert next(Path("profiling").glob("*.lines")).stat().st_size < 32 * 1024


def test_past_the_limit_a_path_is_cut_and_not_replaced_by_a_lighter_one(profiler):
    callers = "".join(f"def start_{n}():\n    middle(0)\nstart_{n}()\n" for n in range(70))
    source = "import time\ndef hot(s):\n    time.sleep(s)\ndef middle(s):\n    hot(s)\n"
    source += callers + "def serve():\n    middle(0.3)\nserve()\n"
    assert path_to(profiler.source("--lines program.py", source), "hot") == ["middle"]
