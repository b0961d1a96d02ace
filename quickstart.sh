#!/usr/bin/env bash
# Sets everything up, trains a policy by self-play from random weights, and measures it.
source "$(dirname "$0")/.ci/setup" train

mkdir -p runs
run=runs/quick
for ((number = 2; ; number++)); do
    mkdir "$run" 2> /dev/null && break
    [ -e "$run" ] || mkdir "$run"  # fails aloud where runs/ cannot be written
    run="runs/quick-$number"
done

tapisserie train --task mini --decisions 1_000_000 --ratings 4 --out "$run"
for opponent in novice expert; do
    tapisserie evaluate "$run" "$opponent" --task mini --games 1000
done

cat <<END

To play against it:
  .venv/bin/tapisserie play --task mini --opponent $run
Or against the shipped champion, in the browser:
  .venv/bin/tapisserie serve
END
