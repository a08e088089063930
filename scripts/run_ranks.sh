#!/usr/bin/env bash
# Runs an MPI job so that Ctrl-C lets a sample save. usage: run_ranks.sh mpirun [ARGUMENT ...]
#
# After a Ctrl-C or a SIGTERM, mpirun kills its ranks within a second, and Open MPI 5 cannot be told
# to wait longer. So it runs out of the terminal's reach, and gets SIGUSR1, which it only passes on.
set -uo pipefail

setsid "$@" &
job=$!
stopping=''

# The second signal ends the job at once.
# shellcheck disable=SC2317 # The traps call it.
stop() {
  if [[ -n $stopping ]]; then kill -TERM "$job"; else kill -USR1 "$job"; fi
  stopping=$1
}
trap 'stop 130' INT
trap 'stop 143' TERM
trap 'trap "" HUP; stop 129' HUP # A terminal that closes may send it twice.
trap 'kill -TSTP "$job"; kill -STOP $$' TSTP
trap 'kill -CONT "$job"' CONT

# A signal ends the wait, but not the job.
while
  wait "$job"
  status=$?
  kill -0 "$job" 2>/dev/null
do :; done
exit "${stopping:-$status}"
