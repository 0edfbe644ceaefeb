#!/bin/sh
# The first process in new network, mount and PID namespaces. Usage: isolate.sh SCRATCH KEPT... -- COMMAND...
# SCRATCH becomes /tmp, and /run is emptied: that hides the machine's Unix sockets, which a network namespace does not.
# Each KEPT folder that lies under /tmp stays where it is.
set -eu
scratch=$1
shift
while [ "$1" != -- ]; do
  case $1 in /tmp/*)
    mkdir -p "$scratch${1#/tmp}"
    mount --bind "$1" "$scratch${1#/tmp}"
    ;;
  esac
  shift
done
shift
mount --rbind "$scratch" /tmp
mount -t tmpfs tmpfs /run
ip link set lo up

# Not exec: this shell stays, to reap the daemons that outlive their parents.
"$@" || exit
