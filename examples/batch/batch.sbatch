#!/usr/bin/env bash
# One task of a Slurm array: it runs its shard of JOBS, with a daemon and a ledger on the node's own disk.
#
#   sbatch --array=1-8 batch.sbatch JOBS OUT [OPTION...]      JOBS and OUT are on a file system that all nodes share
#   srun --nodes=8 batch.sbatch --key > trusted-keys          prints each node's public key
#
# A node has one ledger, so it takes one task at a time. If a node fails, Slurm runs its task again on another.
#SBATCH --job-name=sandboxd-batch
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# The ledger is an SQLite database, which must not be on NFS. Choose a disk that is kept between jobs.
state=${SANDBOXD_NODE_DISK:-/var/tmp}/sandboxd-$UID-$SLURMD_NODENAME
export SANDBOXD_SOCKET=$state/control.sock

exec {ready}< <(exec sandboxd --state-dir "$state" --socket "$SANDBOXD_SOCKET" --log-level warn --ready-fd 1)
daemon=$!
trap 'kill "$daemon" && wait "$daemon"' EXIT
read -ru "$ready" # fails if the daemon did not start

if [[ ${1-} == --key ]]; then
    sandboxctl evidence head | sed -n "0,/\"publicKey\"/s/.*\"publicKey\": \"\([0-9a-f]*\)\".*/\1 # $SLURMD_NODENAME/p"
else
    sandboxctl batch "${1?name the file of jobs}" --out "${2?name the output directory}" "${@:3}"
fi
