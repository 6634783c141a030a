# shellcheck shell=bash
# What the tests of the installed package share.
source "$(dirname "$0")/../lib.sh"
! sanitized || skip "the package is made from the plain build"

# shellcheck disable=SC2034 # for the test scripts
CONSUMER=$SOURCE_DIR/docs/examples/consumer
export CC
unset MAKEFLAGS

# Installs to one place and moves the result, so that every test also shows it to be relocatable.
install_package() {
    PREFIX=$SCRATCH/${1:-moved}
    cmake --install "$BUILD_DIR" --prefix "$SCRATCH/first" >/dev/null
    mv "$SCRATCH/first" "$PREFIX"
    use_prefix "$PREFIX"
}

use_prefix() {
    PKG_CONFIG_PATH=$(dirname "$(find "$1" -name specpar.pc)")
    export PATH=$1/bin:$PATH CMAKE_PREFIX_PATH=$1 PKG_CONFIG_PATH
}

succeeds() {
    run "$@"
    expect_status 0
}

# build_project SOURCE-DIRECTORY [CMAKE-ARG...]: configures and builds it in ./out.
build_project() {
    succeeds cmake -S "$1" -B out "${@:2}"
    succeeds cmake --build out --parallel "$(nproc)"
}

# write_project LINE...: a project in ./project with those lines.
write_project() {
    mkdir -p project
    printf '%s\n' 'cmake_minimum_required(VERSION 3.22)' 'project(user C)' 'enable_testing()' \
        "$@" >project/CMakeLists.txt
}

# suites LINE...: the same, for a project that uses the installed package.
suites() {
    [[ -n ${PREFIX:-} ]] || install_package
    write_project 'find_package(specpar REQUIRED)' "$@"
}

# ctest_tests FILTER [CTEST-OPTION...]: applies a jq filter to each test that CTest has in ./out.
ctest_tests() {
    ctest --test-dir out --show-only=json-v1 "${@:2}" | sed -n '/^{/,$p' |
        jq -r ".tests[] | .properties |= (. // [] | from_entries) | $1"
}

# hide_module NAME: from now on pkg-config finds every module but that one.
hide_module() {
    local directory
    mkdir modules
    for directory in $(pkg-config --variable pc_path pkg-config | tr : ' '); do
        [[ ! -d $directory ]] || find "$directory/" -name '*.pc' ! -name "$1.pc" -exec ln -sft modules {} +
    done
    export PKG_CONFIG_LIBDIR=$PWD/modules
    expect_not pkg-config "$1"
}

# A suite with a mock, and the lines of CMake that build it.
MOCKED=$SOURCE_DIR/tests/package/samples/mocked.c
# shellcheck disable=SC2034 # for the test scripts
MOCKED_TARGET=("add_executable(mocked \"$MOCKED\")" 'target_link_libraries(mocked specpar::specpar)'
    'target_link_options(mocked PRIVATE LINKER:--wrap=write)')

# expect_only_the_suite_mocked EXECUTABLE: run directly, the runner too is linked with the mocks.
expect_only_the_suite_mocked() {
    local runner
    for runner in "$SPEC_PAR" env; do
        run timeout -k 5 120 "$runner" "$1"
        expect_status 1
        expect_text 'FAILED bad/fails'
        expect_text '"another"'
        expect_last_line '1 passed, 1 failed, 0 skipped'
    done
}
