#!/bin/sh
# Trains every shipped model into runs/, on a GPU: models.sh DATA
# A model that is already there is left as it is, and a stopped one resumes.
set -eu
for name in es-teacher es-default es-fast en-teacher en-default; do
  [ -e "runs/$name/model.json" ] || medner train --recipe "$(dirname "$0")/$name.toml" --data "$1" --out "runs/$name"
done
