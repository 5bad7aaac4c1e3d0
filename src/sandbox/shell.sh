# The container's end of shell.ts, read by a bash from its standard input. Each request is a call of ahe_run,
# its payload, perhaps the line ": kill", and the line ":" when the result has arrived.
# Nothing here is in a file, an argument or the environment, so a command can't delete or read it.

set +aeu -m # Job control gives each command a process group.
exec 9>&2 2>/dev/null
ahe_cat=$(type -P cat)

ahe_read() { LC_ALL=C IFS= read -r -N "$2" "$1"; }

# Each stream passes through a relay of its own, so what a daemon prints later can't reach another result.
ahe_relay_stdout() { exec 3> >(exec "$ahe_cat" 4>&- 5<&- 6<&- 9>&-) && exec 5</dev/fd/3; ahe_stdout=$!; }
ahe_relay_stderr() { exec 4> >(exec "$ahe_cat" >&9 3>&- 5<&- 6<&- 9>&-) && exec 6</dev/fd/4; ahe_stderr=$!; }

# A process that was just killed still answers to kill -0, until it gets the CPU to die on.
ahe_lives() {
  local ahe_state
  read -r -d '' ahe_state <"/proc/$1/status"
  [[ ! $ahe_state =~ ShdPnd:.0*[1-9a-f] ]] && kill -0 "$1"
}

# Keeps reading a pipe that something still holds, which would otherwise die of SIGPIPE.
ahe_drain() {
  read -t 0 && ! LC_ALL=C read -r -d '' -n 1 && return
  "$ahe_cat" <&0 >/dev/null 5<&- 6<&- 9>&- &
  disown
}

ahe_exec() {
  cd -- "$ahe_workdir" 2>/dev/null || echo "bash: cannot enter $ahe_workdir, so this runs in /" >&2
  unset OLDPWD
  eval "$ahe_exports"
  if [[ $ahe_stdin ]]; then exec < <(printf %s "$ahe_stdin"); else exec </dev/null; fi
  # Linux takes no argument over 128 KiB, and a character is at most 4 bytes.
  ((${#ahe_command} < 32000)) && exec -a bash "$BASH" -c -- "$ahe_command"
  exec 3< <(printf %s "$ahe_command")
  exec -a bash "$BASH" -c 'eval "$(</dev/fd/3)" 3<&-'
}

# The end of our input also kills the command: nobody is left to wait for it.
ahe_watch() {
  read -r
  [[ $REPLY == : ]] && return
  kill -9 -- "-$1"
  read -r
}

# The first 64 MiB go to the file, the rest nowhere.
ahe_log() {
  trap '' XFSZ
  ulimit -f 65536
  "$ahe_cat" >"$1"
  exec "$ahe_cat" >/dev/null
}

# ahe_run MARK LOG WORKDIR_BYTES EXPORTS_BYTES COMMAND_BYTES STDIN_BYTES. With a log, it runs in the background.
ahe_run() {
  local ahe_workdir ahe_exports ahe_command ahe_stdin ahe_job ahe_watcher ahe_status=0
  ahe_read ahe_workdir "$3"; ahe_read ahe_exports "$4"; ahe_read ahe_command "$5"; ahe_read ahe_stdin "$6"
  [[ -x $BASH && -x $ahe_cat ]] || { echo "bash or cat is missing" >&9; exit 1; }
  printf '%s000' "$1"; printf '%s000' "$1" >&9
  ahe_relay_stdout; ahe_relay_stderr

  if [[ $2 ]]; then
    { mkdir -p "${2%/*}"; : >"$2"; } 2>&4
    { exec 3>&- 4>&- 5<&- 6<&- 9>&- >/dev/null; exec > >(ahe_log "$2") 2>&1; ahe_exec; } &
    echo "Started in the background as process $!. Its output goes to $2" >&3
  else
    ahe_exec >&3 2>&4 3>&- 4>&- 5<&- 6<&- 9>&- &
  fi
  ahe_job=$!
  ahe_watch "$ahe_job" >/dev/null 3>&- 4>&- 5<&- 6<&- 9>&- &
  ahe_watcher=$!
  if [[ $2 ]]; then
    disown "$ahe_job"
  else
    wait "$ahe_job"; ahe_status=$?
    # Something like `> >(tee log)` may be about to print its last lines.
    kill -0 -- "-$ahe_job" && sleep 0.05
  fi

  ahe_lives "$ahe_stdout" || ahe_relay_stdout
  ahe_lives "$ahe_stderr" || ahe_relay_stderr
  printf '%s%03d' "$1" "$ahe_status" >&3; printf '%s%03d' "$1" "$ahe_status" >&4
  exec 3>&- 4>&-
  wait "$ahe_watcher"
  kill -9 "$ahe_stdout" "$ahe_stderr"
  ahe_drain <&5; ahe_drain <&6
  exec 5<&- 6<&-
}
