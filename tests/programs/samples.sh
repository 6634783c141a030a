# shellcheck shell=bash
# build_sample check|cmocka|gtest OUTPUT: with the system's compiler, which the frameworks are for.
build_sample() {
    local source compiler=cc flags
    source=$(compgen -G "$(dirname "${BASH_SOURCE[0]}")/samples/with_$1.c*")
    [[ $1 != gtest ]] || compiler=c++
    read -ra flags <<<"$(/usr/bin/pkg-config --cflags --libs "$1")"
    PATH=/usr/bin "$compiler" -o "$2" "$source" "${flags[@]}"
}
