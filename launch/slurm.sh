#!/usr/bin/env bash
# Trains on GPUs under Slurm, with one task for each GPU. It has been tested only against a
# stand-in srun. Activate the environment that has artn_jax[cuda13] or [cuda12], and then:
#
#   sbatch launch/slurm.sh --config=office31 --workdir=/shared/runs/office31
#   sbatch --nodes=2 --ntasks-per-node=8 --gres=gpu:8 launch/slurm.sh --config=...
#   launch/slurm.sh --dry-run --config=...
#
# Keep --ntasks-per-node equal to the GPUs in --gres. Slurm sends SIGTERM two minutes before the
# time limit, and on scancel or preemption. The run then saves, and submitting it again resumes it.
#
#SBATCH --job-name=artn
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

fail() {
  echo "slurm.sh: $1" >&2
  exit 2
}

dry_run=''
if [[ ${1:-} == --dry-run ]]; then
  dry_run=1
  shift
fi
(($#)) || fail "Give the flags of artn train, such as --config=office31 --workdir=DIR."

# Some versions of srun do not take --cpus-per-task from the job.
words=(srun "--cpus-per-task=${SLURM_CPUS_PER_TASK:-8}" artn train --distributed "$@")
if [[ $dry_run ]]; then
  printf '%q ' "${words[@]}" && echo
  exit
fi
[[ ${SLURM_JOB_ID:-} ]] || fail "Submit this script with sbatch, or add --dry-run."

# srun answers SIGTERM by killing its tasks at once. So this shell stays, takes the signal in its
# place, has Slurm pass it to the tasks, and waits while they save.
trap 'signalled=1; scancel --quiet --signal=TERM "$SLURM_JOB_ID" || true' TERM
"${words[@]}" &
srun_process=$!
while true; do
  signalled='' status=0
  wait "$srun_process" || status=$?
  [[ $signalled ]] || exit "$status"
done
