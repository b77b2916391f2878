# ZeRO-3, with the optimizer's state and the weights in CPU memory. Set --num_processes to the number of GPUs.
compute_environment: LOCAL_MACHINE
distributed_type: DEEPSPEED
num_machines: 1
num_processes: 2
deepspeed_config:
  zero_stage: 3
  offload_optimizer_device: cpu
  offload_param_device: cpu
  deepspeed_multinode_launcher: standard
