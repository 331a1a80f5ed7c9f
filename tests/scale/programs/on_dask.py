"""Prints the answers for the paths in argv from a real Dask cluster, and how many jobs its workers did."""

import json
import sys

from distributed import Client, LocalCluster, get_task_stream

import inferprof

if __name__ == "__main__":
    traces, recording = sys.argv[1:]
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client, get_task_stream(client) as stream:
        executor = client.get_executor(pure=False)
        answers = {
            "analysis": inferprof.load([traces], executor=executor).analyze(),
            "sections": inferprof.load(traces, executor=executor).report(),
            "recording": inferprof.load(recording, executor=executor).report(),
        }
    print(json.dumps(answers | {"jobs": len(stream.data)}))
