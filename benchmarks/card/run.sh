#!/usr/bin/env bash
# Tests and times Tandem on this machine's first card. It is part of the pack that
# "go run ./benchmarks/card" makes; benchmarks/card/README.md describes it.
set -uo pipefail

usage() {
	echo "Usage: [OUT=DIR] $0 check|verify|time [PATTERN]" >&2
	exit 2
}

part=${1:-} only=${2:-}
case $part in
check | verify) part_seconds=400 ;;
time) part_seconds=560 ;;
*) usage ;;
esac
[ $# -le 2 ] || usage

limit_percent=${LIMIT_PERCENT:-100}
rehearsing=${TANDEM_TEST_REHEARSE:-}
mkdir -p "${OUT:=$PWD}" && OUT=$(cd "$OUT" && pwd) && work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT
cd "$(dirname "$0")/benchmarks" || exit 2
bin=$PWD/../bin log=$OUT/$part.log outcomes=$work/outcomes
: >"$log" && : >"$outcomes" || exit 2
export TANDEM_HOME=$work/home

# record OUTCOME NAME DETAIL
record() {
	printf '%s  %s (%s)\n' "$@" | tee -a "$outcomes" "$log"
}

# step NAME SECONDS WANT COMMAND... runs a command, within its own limit and the part's.
# It passes if the command succeeds and prints a line that matches WANT, which shows
# that the work was done. It leaves what was printed in the file $printed.
step() {
	local name=$1 limit=$(($2 * limit_percent / 100)) want=$3 start=$SECONDS status
	local left=$((part_seconds * limit_percent / 100 - SECONDS))
	shift 3
	[[ $name =~ $only || $name == libraries ]] || return 1
	if ((left < 1)); then
		record FAIL "$name" "not run: the part's time is up"
		return 1
	fi
	limit=$((limit < 1 ? 1 : limit > left ? left : limit))
	printed=$(mktemp "$work/step.XXXXXX")
	printf '\n== %s: %s\n' "$name" "$*" >"$printed"
	timeout --kill-after=5 "$limit" "$@" >>"$printed" 2>&1 </dev/null
	status=$?
	cat "$printed" >>"$log"
	sed -i 1,2d "$printed"
	if ((status != 0 && SECONDS - start >= limit)); then
		record FAIL "$name" "stopped after $limit s"
	elif ((status != 0)) && grep -q '^=========.*Device not supported' "$printed"; then
		record skip "$name" "compute-sanitizer refuses this device"
	elif ((status != 0)); then
		record FAIL "$name" "status $status: $({ grep -m1 -E -e '--- FAIL|^(panic|tandem): ' "$printed" || tail -n1 "$printed"; } | cut -c1-200)"
	elif grep -q -E -e "$want" "$printed"; then
		record pass "$name" "$((SECONDS - start)) s"
		return 0
	elif grep -q -e '--- SKIP' "$printed"; then
		record skip "$name" "see $part.log"
	else
		record FAIL "$name" "it printed nothing like $want"
	fi
	return 1
}

# find_card sets id[DRIVER] for each of the drivers that reach the card.
declare -A id
drivers=()
find_card() {
	local driver rows
	# Tandem searches the prefix of python3 by itself, but cannot see through a wrapper.
	if [ -z "${VIRTUAL_ENV:-}" ] && command -v python3 >/dev/null; then
		VIRTUAL_ENV=$(timeout 10 python3 -c 'import sys; print(sys.prefix)') && export VIRTUAL_ENV
	fi
	step libraries 40 '^cpu ' "$bin/tandem" devices || return
	cat "$printed"
	if [ -n "$rehearsing" ]; then
		rows=$(grep -E '^(cuda|opencl):[0-9]+ ' "$printed")
	else
		rows=$(grep -E '^(cuda|opencl):[0-9]+ +gpu ' "$printed" | grep -v -m1 Stand-in)
	fi
	for driver in cuda opencl; do
		if [[ $rows =~ $driver:[0-9]+ ]]; then
			id[$driver]=${BASH_REMATCH[0]} drivers+=("$driver")
		else
			record FAIL "$driver" "it reaches no real card, so its steps are left out"
		fi
	done
}

# run_tests NAME SECONDS BINARY PATTERN [WANT] leaves out the tests that need Go, Oclgrind or the stand-in.
run_tests() {
	step "$1" "$2" "^ *--- PASS: ${5:-}" "$bin/$3.test" -test.v -test.run "$4" -test.skip 'RandomKernels|Oclgrind|ColumnsOnCUDA|HostsMemory'
}

# small_sizes APP prints flags that make an app small.
small_sizes() {
	local set
	case $1 in
	cholesky | lu | qr | taskstencil) set="n=50 tile=16" ;;
	nqueens | cg) set="n=8" ;;
	fft) set="n=5 bits=5" ;;
	bfs) set="n=300" ;;
	softmax) set="n=37 classes=19" ;;
	*/*) set=$(sed -n 's/^params: *{\(.*\)}.*/\1/p' "$1/app.yaml" | tr -d ' _' | tr , '\n' |
		awk -F: '$1 == "steps" { print "steps=2"; next } $2 ~ /^[0-9]+$/ && $2 > 32 { print $1 "=32" }') ;;
	*) set="n=37" ;;
	esac
	for set in $set; do echo "--set=$set"; done
}

sanitize() {
	local sanitizer tool app sizes
	sanitizer=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer)
	if [ -z "$sanitizer" ]; then
		record skip "sanitize" "there is no compute-sanitizer"
		return
	fi
	for tool in memcheck:{heat,cg,spmv,cholesky} {racecheck,synccheck}:cg; do
		app=${tool#*:} tool=${tool%:*}
		mapfile -t sizes < <(small_sizes "$app")
		step "sanitize $tool $app" 40 "^${id[cuda]} +[1-9]" "$sanitizer" --tool "$tool" --error-exitcode 1 --report-api-errors no \
			"$bin/tandem" run "$app" "${sizes[@]}" --devices "${id[cuda]}" --strategy only-gpu --verify
	done
}

# The steps of each part come in the order of their worth, in case its time runs out.
part_check() {
	if [ -n "${id[cuda]:-}" ]; then
		run_tests "conformance cuda" 60 cuda '^TestConformance$'
		run_tests "corpus cuda" 120 corpus '/^CUDA$' '.*/CUDA'
		run_tests "driver cuda" 60 cuda 'ExampleOnACard|OwnKernels|MathsLibrary|PTXAndPointers|Mistakes|Cache|Crash|Signals|CopiesBetweenCards'
		run_tests "linalg cuda" 90 linalg '^TestCUDA$'
		run_tests "runtime cuda" 60 endtoend CUDA
		[ -n "$rehearsing" ] || run_tests "sensors" 20 nvml OnARealCard
	fi
	if [ -n "${id[opencl]:-}" ]; then
		run_tests "conformance opencl" 60 opencl "^TestConformance\$/^${id[opencl]}\$" '.*/opencl'
		run_tests "corpus opencl" 120 corpus '/^opencl$' '.*/opencl'
		run_tests "linalg opencl" 90 linalg '^TestOpenCLKernels$'
		run_tests "runtime opencl" 60 endtoend OpenCL
	fi
	[ -z "${id[cuda]:-}" ] || sanitize
	step "devices --test" 60 '^cpu ' "$bin/tandem" devices --test
}

# verify_app DRIVER APP. Where the card is given work, a run in which it did none fails, unless the plan says why.
verify_app() {
	local on=${id[$1]} name="$1 ${2#./}" sizes=()
	# An app file's reference is interpreted, so it gets few steps.
	if [[ $2 == */* ]] && grep -q '^params:.*\bsteps:' "$2/app.yaml"; then sizes=(--set=steps=2); fi
	[ -z "$rehearsing" ] || mapfile -t sizes < <(small_sizes "$2")
	local run=("$bin/tandem" run "$2" "${sizes[@]}" --verify --devices "$on" --cpus 2)
	local worked="^$on +[1-9]|as no accelerator can run it"
	step "$name alone" 60 "$worked" "${run[@]}" --strategy only-gpu
	step "$name split" 60 "$worked|whole tasks are not split" "${run[@]}" --split 0.5 --sched random
	step "$name automatic" 60 '^verified ' "${run[@]}"
}

# Most of a run is its reference, on one core, so several apps share the card.
part_verify() {
	local driver file apps=() app at_once=$((($(nproc) + 2) / 3))
	for file in ../apps/*/app.yaml; do apps+=("$(basename "${file%/*}")"); done
	while read -r file; do apps+=("${file%/*}"); done < <(find . -name app.yaml | sort)
	for driver in "${drivers[@]}"; do
		for app in "${apps[@]}"; do
			while (($(jobs -rp | wc -l) >= at_once)); do wait -n; done
			verify_app "$driver" "$app" &
		done
	done
	wait
}

# measure BINARY BENCHMARK DRIVER SECONDS [BENCHTIME] adds to the figures. What did not pass is there as
# a skip, for which regenerate leaves that section of the page as it is.
measure() {
	if [ -n "${id[$3]:-}" ] && step "$2 $3" "$4" '^Benchmark[^ ]+[[:space:]]+[0-9]' \
		"$bin/$1.test" -test.v -test.run '^$' -test.bench "^Benchmark$2\$/$3\$" -test.benchtime "${5:-1x}"; then
		cat "$printed" >>"$OUT/figures.txt"
	else
		printf 'pkg: %s\n--- SKIP: Benchmark%s/%s\n' "$1" "$2" "$3" >>"$OUT/figures.txt"
	fi
}

part_time() {
	{
		echo "cores: $(nproc)"
		! grep -q -s ' hypervisor' /proc/cpuinfo || echo "virtual: yes"
	} >"$OUT/figures.txt"
	measure benchmarks GPUDrivers cuda 30
	measure benchmarks GPULimits cuda 30
	measure benchmarks GPUPlain cuda 120
	measure benchmarks GPUSplits cuda 150
	measure benchmarks GPUCuPy cuda 150
	measure benchmarks GPUApps cuda 150
	measure benchmarks GPUDrivers opencl 30
	measure opencl Copy opencl 30 3x
	measure benchmarks GPUSplits opencl 150
	measure benchmarks GPUApps opencl 150
	# These have one size, which the stand-in cannot take.
	[ -z "${id[cuda]:-}" ] || [ -n "$rehearsing" ] || step "staging and waits cuda" 40 '^Benchmark.*ns/op' \
		"$bin/cuda.test" -test.v -test.run '^$' -test.bench 'Copy|Wait' -test.benchtime 3x
}

find_card
"part_$part"

echo
echo "$part: $(grep -c ^pass "$outcomes") passed, $(grep -c ^FAIL "$outcomes") failed and $(grep -c ^skip "$outcomes") skipped, in $SECONDS s; $log has all output" | tee -a "$log"
grep -v ^pass "$outcomes" | LC_ALL=C sort -s -k1,1 | tee -a "$log" | sed -n 1,40p
! grep -q ^FAIL "$outcomes"
