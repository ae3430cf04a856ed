#!/usr/bin/env bash
# Stands for every binary of the pack. Where the arguments match FAILS it fails, where
# they match HANGS it hangs, and where they match IDLE the card does no work.
if [ "$*" = devices ]; then
	printf 'cpu  cpu  1\ncuda:0  gpu  132  %s\nopencl:0  cpu  2  PoCL\n' "$CARD"
	exit
fi
tasks=5
# shellcheck disable=SC2254
case $* in
${FAILS:-none}) echo "BenchmarkFake 1 2 ms" && echo "tandem: wrong" && exit 1 ;;
${HANGS:-none}) exec sleep 600 ;;
${IDLE:-none}) tasks=0 ;;
esac
printf '%s\n' "cuda:0 $tasks" "opencl:1 $tasks" "verified exactly" "--- PASS: Test/CUDA/opencl" "BenchmarkFake 1 2 ns/op"
