"""Other profilers' interfaces, on top of inferprof."""
