#!/usr/bin/env bash
# Remakes a static library so that the user's -Wl,--wrap=NAME does not reach its calls.
#
# Each call to a function NAME of another library becomes a call to __real_NAME, which --wrap=NAME
# binds to NAME itself. For a link without that flag, the archive gets a member that defines
# __real_NAME as a jump to NAME. Each has a member to itself, since one that the linker took for a
# neighbour's sake would ask for __wrap_NAME. libc's functions are reached through a `struct import`,
# which sched/base/imports.c may point elsewhere.
#
# usage: imports.sh ARCHIVE OBJECT...
# From the environment: ARCH, NM, OBJCOPY, AR, and as lists with ':' between the items ASSEMBLE (a
# command), LIBC (the C library's shared objects) and OTHERS (the other libraries that it may call).
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
archive=$1 scratch=$1.imports
shift
IFS=: read -ra assemble <<<"${ASSEMBLE?}"
IFS=: read -ra libc <<<"${LIBC?}"
IFS=: read -ra others <<<"${OTHERS?}"

functions_of() {
    local library table
    for library; do
        [[ $library == *.a ]] && table=--extern-only || table=--dynamic
        "$NM" "$table" --defined-only --format=posix "$library"
    done | awk '$2 ~ /^[TWi]$/ { sub(/@.*/, "", $1); print $1 }' | sort -u
}

# write_jump NAME libc|other
write_jump() {
    printf '%s\n' '.section .note.GNU-stack, "", %progbits' .text '.p2align 2' ".weak __real_$1" \
        ".type __real_$1, %function" "__real_$1:"
    case $ARCH-$2 in
    x86_64-libc) echo 'jmp *.Limport(%rip)' ;;
    x86_64-other) echo "jmp $1@PLT" ;;
    aarch64-libc) printf '%s\n' 'adrp x16, .Limport' 'ldr x16, [x16, :lo12:.Limport]' 'br x16' ;;
    aarch64-other) echo "b $1" ;;
    esac
    echo ".size __real_$1, . - __real_$1"
    [[ $2 == other ]] || printf '%s\n' '.globl sp_libc_function' ".weak __interceptor_$1" \
        '.section .rodata' ".Lname: .asciz \"$1\"" '.section sp_imports, "aw"' '.p2align 3' \
        ".Limport: .quad $1, __interceptor_$1, .Lname"
}

# The jumps are kept from one build to the next.
[[ $scratch/jumps -nt ${BASH_SOURCE[0]} ]] || rm -rf "$scratch/jumps"
rm -rf "$scratch/members"
mkdir -p "$scratch"/{jumps,members}
: >"$scratch/imports"
{
    functions_of "${others[@]}" | sed 's/$/ other/'
    functions_of "${libc[@]}" | sed 's/$/ libc/'
} >"$scratch/functions"

# imports_of FILE: "NAME libc|other" for each function of those libraries that the file calls.
imports_of() {
    "$NM" --undefined-only --format=posix "$1" |
        awk 'NR == FNR { kind[$1] = $2; next } $2 == "U" && $1 in kind { print $1, kind[$1] }' \
            "$scratch/functions" - | sort -u
}

# rename_imports FILE OUTPUT
rename_imports() {
    imports_of "$1" | tee -a "$scratch/imports" | awk '{ print $1, "__real_" $1 }' >"$scratch/renames"
    echo 'sp_no_such_name sp_nor_this' >>"$scratch/renames" # objcopy refuses an empty list
    "$OBJCOPY" --redefine-syms="$scratch/renames" "$1" "$2"
}

# An object that defines a guard is renamed apart, since the others import that very name.
"$NM" --extern-only --defined-only --print-file-name --format=posix "$@" |
    awk 'NR == FNR { known[$1]; next }
         { file = $0; sub(/: [^:]*$/, "", file); split(substr($0, length(file) + 2), symbol, " ") }
         symbol[1] in known { print file }' "$scratch/functions" - >"$scratch/guards"
guards=$'\n'$(<"$scratch/guards")$'\n' plain=() members=()
for object; do
    if [[ $guards == *$'\n'"$object"$'\n'* ]]; then
        members+=("$scratch/members/${#members[@]}-${object##*/}")
        rename_imports "$object" "${members[-1]}"
    else
        plain+=("$object")
    fi
done
"$AR" qc "$scratch/members/plain.a" "${plain[@]}"
rename_imports "$scratch/members/plain.a" "$scratch/members/archive"

new=()
while read -r name kind; do
    members+=("$scratch/jumps/real_$name.o")
    [[ ! -e ${members[-1]} ]] || continue
    write_jump "$name" "$kind" >"$scratch/jumps/real_$name.s"
    new+=("real_$name.s")
done < <(sort -u "$scratch/imports")
((${#new[@]} == 0)) || (cd "$scratch/jumps" && "${assemble[@]}" -c "${new[@]}")

"$AR" qs "$scratch/members/archive" "${members[@]}"
mv "$scratch/members/archive" "$archive"
rm -r "$scratch/members"
