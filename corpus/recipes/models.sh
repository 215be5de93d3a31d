#!/bin/sh
# Trains the shipped models, and those that teach them, into runs/: models.sh DATA. Up to the ward steps it needs a GPU.
# Run it from the repository's root. A model that is already there is left as it is, and a stopped one resumes.
set -eu
python corpus/recipes/ward.py "$1" runs/ward
for name in es-teacher es-large es-small es-ward es-default en-teacher en-large en-ward en-default; do
  [ -e "runs/$name/model.json" ] || medner train --recipe "corpus/recipes/$name.toml" --data "$1" --out "runs/$name"
done
