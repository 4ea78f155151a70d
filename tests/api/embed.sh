#!/usr/bin/env bash
# Checks that a build of examples/embed.c reads its seven. The arguments are the command.
set -euo pipefail
# Meson sets the wrapper in a cross build.
# shellcheck disable=SC2086
odds=$(${MESON_EXE_WRAPPER:-} "$@")
grep -xE '7: (0\.9.|1\.00)' <<<"$odds" || { echo "$odds" >&2; exit 1; }
