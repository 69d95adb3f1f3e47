"""Two one-core Ray nodes on loopback. SIGUSR1 kills the second."""

import signal

from classline.parallel.cluster import no_calls_out

with no_calls_out():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 200_000_000}
    quick_to_notice = {"health_check_period_ms": 1000, "health_check_initial_delay_ms": 0}
    head = node | {"include_dashboard": False, "_system_config": quick_to_notice}
    cluster = Cluster(initialize_head=True, head_node_args=head)
worker = cluster.add_node(**node)
signal.signal(
    signal.SIGUSR1, lambda *_: worker.kill_all_processes(check_alive=False, allow_graceful=False)
)
print("address", cluster.address, flush=True)
while True:
    signal.pause()
