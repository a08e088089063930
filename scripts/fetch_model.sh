#!/usr/bin/env bash
# Downloads those files of a model on the Hugging Face hub that the folder lacks.
# usage: fetch_model.sh MODEL FOLDER FILE ...      HF_ENDPOINT names a mirror
set -euo pipefail

model=${1:?usage: fetch_model.sh MODEL FOLDER FILE ...}
folder=${2:?usage: fetch_model.sh MODEL FOLDER FILE ...}

mkdir -p "$folder"
for name in "${@:3}"; do
  [[ ! -f $folder/$name ]] || continue
  echo "Downloading $name of $model into $folder" >&2
  curl --fail --location --silent --show-error --output "$folder/$name.part" \
    "${HF_ENDPOINT:-https://huggingface.co}/$model/resolve/main/$name"
  mv "$folder/$name.part" "$folder/$name"
done
