#!/bin/sh
# Converts the digit reader, reads a picture with it, and shows the time and the regions.
set -eu

if [ $# -lt 1 ] || [ $# -gt 2 ] || ! strida=$(command -v "$1"); then
  echo "usage: $0 PATH_TO_STRIDA [PICTURE]" >&2
  exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
root=${here%/examples/digits}
folder=${STRIDA_DEMO_FOLDER:-$root/build/demo}
here=${here#"$PWD"/} # Short paths read better.
picture=${2:-$here/sample.png}
model=${folder#"$PWD"/}/digits.strida
mkdir -p "$folder"

# Shows a command as one would type it here, then runs it.
step() {
  printf '\n$ strida %s\n' "$*"
  "$strida" "$@"
}

step convert "$here/model.onnx" -o "$model"
reading=$(step run "$model" --input "$picture")
printf '%s\n' "$reading"
step bench "$model" --input "$picture" --threads 1 --seconds 0.3

# The command, and then the summary that follows the table of each plan.
report=$(step inspect "$model" --input "$picture" --regions)
printf '%s\n' "$report" | sed -n '1,2p; /^What the operators became/,$p'

digits=$(printf '%s' "${reading##*=}" | tr -cd 0-9)
printf '\n%s reads: %s\n' "$picture" "${digits:-no digits}"
