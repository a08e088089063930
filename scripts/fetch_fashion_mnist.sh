#!/usr/bin/env bash
# Downloads Fashion-MNIST (Zalando Research, MIT licence) into a folder. The checksums are those of
# the unpacked files, so they hold for any mirror.
# usage: fetch_fashion_mnist.sh FOLDER [BASE_URL]
set -euo pipefail

folder=${1:?usage: fetch_fashion_mnist.sh FOLDER [BASE_URL]}
base=${2:-http://fashion-mnist.s3-website.eu-central-1.amazonaws.com}

is_intact() { [[ -f $1 && $(gzip -dc "$1" 2>/dev/null | sha256sum) == "$2  -" ]]; }

mkdir -p "$folder"
while read -r checksum name; do
  file=$folder/$name.gz
  is_intact "$file" "$checksum" && continue
  echo "Downloading $base/$name.gz" >&2
  curl --fail --location --silent --show-error --output "$file.part" "$base/$name.gz"
  if ! is_intact "$file.part" "$checksum"; then
    rm -f "$file.part"
    echo "error: $base/$name.gz does not have the expected checksum" >&2
    exit 1
  fi
  mv "$file.part" "$file"
done <<'END'
5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b t10k-images-idx3-ubyte
0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34 t10k-labels-idx1-ubyte
c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888 train-images-idx3-ubyte
bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9 train-labels-idx1-ubyte
END
