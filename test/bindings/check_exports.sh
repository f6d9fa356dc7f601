#!/usr/bin/env bash
# check_exports.sh NM LIBRARY HEADER... fails unless the library exports just the functions that the headers declare.
set -euo pipefail
declared=$(grep -h '^STRIDA_API' "${@:3}" | grep -o 'strida_[a-z_]*(' | tr -d '(' | sort)
exported=$("$1" --dynamic --defined-only "$2" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort)
diff <(echo "$declared") <(echo "$exported")
