"""Does its work and exits with 3, while something stands in the recorder's way."""

import os
import resource
import sys

import inferprof

obstacle = sys.argv[1]
if obstacle == "unprivileged" and os.geteuid() == 0:
    os.setuid(65534)
if obstacle == "file size":
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
total = 0
for number in range(int(sys.argv[2])):
    with inferprof.section("work"):
        total += number
print(total)
sys.exit(3)
