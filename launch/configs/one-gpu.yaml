# One GPU, also on a machine that has several. Choose it with --gpu_ids.
compute_environment: LOCAL_MACHINE
distributed_type: "NO"
num_machines: 1
num_processes: 1
