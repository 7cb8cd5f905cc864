#!/usr/bin/env bash
# Runs artn_jax on a Cloud TPU slice (v4 to v6e). It has been tested only against a stand-in gcloud.
set -euo pipefail

usage() {
  cat <<'END'
Usage: launch/tpu.sh [--dry-run] COMMAND --name NAME --zone ZONE [OPTIONS] [-- TRAIN_FLAGS]

Commands:
  create   Ask for the slice, and wait until it is ready. Needs --type and --runtime.
  install  Install artn_jax on every worker. Needs --repository.
  start    Start `artn train TRAIN_FLAGS` on every worker. Repeating it resumes the run.
  logs     Follow the workers' logs.
  resume   After a preemption: replace the slice, install, and start again. Needs all of the above.
  delete   Delete the slice and its request.

Options:
  --project ID      The Google Cloud project (default: gcloud's own)
  --type TYPE       Such as v5litepod-16
  --runtime NAME    Such as v2-alpha-tpuv5-lite
  --spot            Use spot capacity, which is cheaper and may be preempted
  --repository URL  The git address of artn_jax
  --dry-run         Print the commands, and run nothing

TRAIN_FLAGS need --config and a --workdir that starts with gs://.
END
}

fail() {
  echo "tpu.sh: $1" >&2
  exit 2
}

command='' name='' zone='' project='' type='' runtime='' repository='' dry_run='' spot=''
while (($#)); do
  case $1 in
    -h | --help) usage && exit ;;
    --dry-run) dry_run=1 ;;
    --spot) spot=1 ;;
    --) shift && break ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
    --name | --zone | --project | --type | --runtime | --repository)
      (($# > 1)) || fail "$1 needs a value."
      printf -v "${1#--}" %s "$2"
      shift
      ;;
    create | install | start | logs | resume | delete)
      [[ -z $command ]] || fail "Give one command, not both $command and $1."
      command=$1
      ;;
    *) fail "Unexpected argument '$1'. See --help." ;;
  esac
  shift
done
train_flags=("$@")

need() {
  for option; do
    [[ -n ${!option} ]] || fail "$command needs --$option. See --help."
  done
}

need_bucket() {
  [[ " ${train_flags[*]-} " == *" --workdir"[=\ ]gs://* ]] ||
    fail "Put the train flags after --, with --workdir=gs://BUCKET/RUN, which outlives the slice."
}

# Runs `gcloud compute tpus GROUP VERB NAME FLAGS...`, or prints it.
tpus() {
  local words=(gcloud compute tpus "$1" "$2" "$name" "--zone=$zone")
  words+=(${project:+"--project=$project"} "${@:3}")
  if [[ $dry_run ]]; then
    printf '%q ' "${words[@]}" && echo
  else
    "${words[@]}"
  fi
}

# gcloud reaches several workers only with its key in ssh-agent. An agent that lacks the key is left
# as it is, and one of our own lasts until this script ends.
load_key() {
  local key=$HOME/.ssh/google_compute_engine
  # gcloud makes the key at its first connection, and one worker needs no agent.
  [[ -f $key.pub ]] || tpus tpu-vm ssh --worker=0 --command=true
  [[ -f $key.pub ]] || fail "gcloud did not make $key.pub. Run gcloud compute config-ssh."
  [[ $(ssh-add -L 2>/dev/null) != *"$(cut -d' ' -f2 "$key.pub")"* ]] || return 0
  local settings
  settings=$(ssh-agent -s) || fail "Could not start ssh-agent. Install OpenSSH's client."
  eval "$settings" >/dev/null
  trap 'ssh-agent -k >/dev/null' EXIT
  ssh-add "$key" || fail "Could not add $key to ssh-agent. Check its passphrase."
}

on_workers() {
  [[ $dry_run ]] || load_key
  tpus tpu-vm ssh --worker=all "--command=$1"
}

state() {
  tpus queued-resources describe '--format=value(state.state)'
}

create() {
  tpus queued-resources create "--node-id=$name" "--accelerator-type=$type" \
    "--runtime-version=$runtime" ${spot:+--spot}
  [[ $dry_run ]] && state && return
  while true; do
    current=$(state)
    case $current in
      ACTIVE) return ;;
      FAILED | SUSPEND*) fail "The request for $name is $current. Delete it, and try another zone." ;;
    esac
    echo "$name is $current" >&2
    sleep "${ARTN_POLL_SECONDS:-30}"
  done
}

install() {
  # Some TPU images have a Python older than 3.11, so uv brings its own.
  on_workers "python3 -m pip install --user uv &&
python3 -m uv venv --allow-existing --python 3.12 artn-venv &&
python3 -m uv pip install --python artn-venv $(printf %q "artn_jax[tpu] @ git+${repository#git+}")"
}

start() {
  # A bucket has no locks, so flock keeps a second start from joining the first.
  on_workers "nohup flock --nonblock artn.lock artn-venv/bin/artn \
train --distributed $(printf '%q ' "${train_flags[@]}")>>artn.log 2>&1 </dev/null &"
}

delete() {
  tpus queued-resources delete --force --quiet
}

resume() {
  if [[ $dry_run ]]; then
    state && current=SUSPENDED
  else
    current=$(state)
  fi
  case $current in
    ACTIVE) ;;
    SUSPENDED | FAILED)
      delete
      create
      ;;
    *) fail "$name is $current. Wait until it is ACTIVE or SUSPENDED, and resume again." ;;
  esac
  install
  start
}

[[ $command ]] || fail "Give a command. See --help."
need name zone
[[ $name != -* ]] || fail "--name cannot start with a dash."
case $command in
  create) need type runtime ;;
  install) need repository ;;
  start) need_bucket ;;
  resume) need type runtime repository && need_bucket ;;
esac
[[ $dry_run ]] || type -P gcloud >/dev/null || fail "gcloud is not installed. Install the Google Cloud CLI."
if [[ $command == logs ]]; then
  # Only JAX's process 0 shows progress, and any worker may be that process.
  on_workers 'tail -n 100 -F artn.log'
else
  "$command"
fi
