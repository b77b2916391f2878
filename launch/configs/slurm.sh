#!/bin/bash
# Trains on several machines, with one task for each GPU, and goes back into the queue when its time runs out.
#
#   sbatch --nodes 2 --ntasks-per-node 8 --gpus-per-node 8 slurm.sh pretrain --corpus causal
#
# It uses DDP, unless ZERO_STAGE is 1, 2 or 3, or DEEPSPEED_CONFIG names a JSON file.
#
#SBATCH --job-name=causalbert
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# Five minutes before the limit, Slurm signals the tasks and not this script.
#SBATCH --signal=TERM@300

set -euo pipefail

readonly SAVED_AND_STOPPED=130 KILLED_BY_SIGTERM=143

if [[ $# -eq 0 || -z ${SLURM_JOB_ID:-} ]]; then
    echo "usage: sbatch [SBATCH OPTIONS] slurm.sh pretrain|finetune|compare [OPTIONS]" >&2
    exit 2
fi

nodes=$(scontrol show hostnames "$SLURM_JOB_NODELIST")
export MASTER_ADDR=${nodes%%$'\n'*}
export MASTER_PORT=${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 10000))} # jobs may share a machine
export WORLD_SIZE=$SLURM_NTASKS LOCAL_WORLD_SIZE=$SLURM_NTASKS_PER_NODE

if [[ -n ${DEEPSPEED_CONFIG:-} ]]; then
    export ACCELERATE_USE_DEEPSPEED=true ACCELERATE_DEEPSPEED_CONFIG_FILE=$DEEPSPEED_CONFIG
elif [[ -n ${ZERO_STAGE:-} ]]; then
    export ACCELERATE_USE_DEEPSPEED=true ACCELERATE_DEEPSPEED_ZERO_STAGE=$ZERO_STAGE
fi

# SIGTERM reaches this script only when Slurm ends the job itself, as on scancel. Requeueing would undo that.
ended_by_slurm=false
trap 'ended_by_slurm=true' TERM

# Each task becomes a rank. A launcher between them would kill its ranks 30 s after the signal, and hide their exit code.
# shellcheck disable=SC2016
become_rank='RANK=$SLURM_PROCID LOCAL_RANK=$SLURM_LOCALID exec causalbert "$@"'

# A rank that exits with 130 must not get the others killed, and one that crashes must not leave them waiting for good.
status=0
srun --kill-on-bad-exit=0 --wait=120 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    bash -c "$become_rank" rank "$@" || status=$?

if $ended_by_slurm; then
    exit "$status"
elif ((status == SAVED_AND_STOPPED)); then
    echo "Requeueing job $SLURM_JOB_ID."
    exec scontrol requeue "$SLURM_JOB_ID"
elif ((status == KILLED_BY_SIGTERM)); then
    echo "The signal came outside training, so the job was not requeued. Submit it again, with more --time." >&2
fi
exit "$status"
