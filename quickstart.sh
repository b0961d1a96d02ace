#!/usr/bin/env bash
# Sets everything up, trains a policy from random weights, and measures it.
source "$(dirname "$0")/.ci/setup" train

mkdir -p runs
run=runs/quick
for ((number = 2; ; number++)); do
    mkdir "$run" 2> /dev/null && break
    [ -e "$run" ] || mkdir "$run"  # fails aloud where runs/ cannot be written
    run="runs/quick-$number"
done

tapisserie train configs/quick.toml --out "$run"
for opponent in random novice; do
    tapisserie evaluate "$run/policy.onnx" "$opponent" --players 2 --games 1000
done

cat <<END

To play against it:
  .venv/bin/tapisserie play --players 2 --opponent $run/policy.onnx
Or against the shipped champion, in the browser:
  .venv/bin/tapisserie serve
END
