# shellcheck shell=bash
# What every script starts with: the checkout as the working folder, and a way to build in it.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
# shellcheck source=scripts/lib/packages.sh
source scripts/lib/packages.sh

heading() {
    printf '\n== %s\n' "$*"
}

# phase TITLE COMMAND...
phase() {
    local TIMEFORMAT="-- $1: %0R s; processor time %0U s user, %0S s system"
    heading "$1"
    time "${@:2}"
}

# side_by_side FIRST SECOND
# Runs two commands at once, and prints the second's output after the first's. Unlike background
# jobs, those of a pipeline still hear Ctrl-C.
side_by_side() {
    "$2" 2>&1 | (
        trap cat EXIT
        ("$1") </dev/null
    )
}

# configure FOLDER [CMAKE OPTION]...
configure() {
    cmake -S . -B "$1" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF \
        "${@:2}" >/dev/null
}

# compile FOLDER "TARGET..." [CMAKE OPTION]...
compile() {
    local targets
    read -ra targets <<<"$2"
    configure "$1" "${@:3}"
    cmake --build "$1" --parallel "$(nproc)" --target "${targets[@]}"
}

# build FOLDER [CMAKE OPTION]...
build() {
    phase "Building in $1" compile "$1" all "${@:2}"
}
