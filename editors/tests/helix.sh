#!/usr/bin/env bash
# Tests the shipped languages.toml in Helix, by reading its screen in tmux. Start it through ./run.
set -euo pipefail

patience=120
passed=0
failed=0

terminal() { tmux -u -S "$HOME/tmux" -f /dev/null "$@"; }
press() { terminal send-keys "$@"; }
shows() { grep -qiE -- "$1" <<<"$(terminal capture-pane -p)"; }
lacks() { ! shows "$1"; }

eventually() {
  local deadline=$((SECONDS + patience))
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

# Goes to the first word of a line.
go_to() { press "$1" G g s && eventually shows " $1:[0-9]+ *$"; }

check() {
  if "$1"; then
    passed=$((passed + 1))
    echo "ok ${1//_/ }"
  else
    failed=$((failed + 1))
    echo "FAILED ${1//_/ }"
    terminal capture-pane -p
  fi
}

a_diagnostic_marks_the_misspelt_option() {
  eventually shows '● 1' && go_to 7 && eventually shows 'killTimeout'
}

a_quick_fix_renames_the_option() {
  press Space a && eventually shows 'Change to .killTimeout' &&
    press Enter && eventually shows 'killTimeout = 5000000000' && eventually lacks '●'
}

hover_documents_an_option() {
  go_to 5 && press Space k && eventually shows 'task driver' && press C-c && eventually lacks 'task driver'
}

completion_inserts_an_option() {
  go_to 8 && press i shutd && eventually shows 'shutdownDelay' &&
    press Tab Enter && eventually shows 'shutdownDelay = .*;'
}

mkdir -p "$HOME/.config/helix"
cp "$(dirname "$0")/../helix/languages.toml" "$HOME/.config/helix/"

# Ending this private tmux server hangs up on Helix, which ends the language server.
tmux_id=$(terminal new-session -d -x 120 -y 40 -P -F '#{pid}' hx web.nix)
trap 'kill "$tmux_id"' EXIT

check a_diagnostic_marks_the_misspelt_option
check a_quick_fix_renames_the_option
check hover_documents_an_option
check completion_inserts_an_option

echo "$passed passed, $failed failed"
((failed == 0))
