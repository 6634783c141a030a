# shellcheck shell=bash
# Bash completion for spec-par. It reads the program's --help, so the two cannot disagree.

# _spec_par_offer WORD: offers the lines of the standard input that start with WORD.
_spec_par_offer() {
    local line
    while IFS= read -r line; do
        [[ $line != "$1"* ]] || COMPREPLY+=("$line")
    done
}

# _spec_par_paths -f|-d WORD
_spec_par_paths() {
    compopt -o filenames 2>/dev/null
    _spec_par_offer '' < <(compgen "$1" -- "$2")
}

# _spec_par_value PLACEHOLDER WORD
_spec_par_value() {
    case $1 in
    FILE) _spec_par_paths -f "$2" ;;
    DIR) _spec_par_paths -d "$2" ;;
    WHEN) _spec_par_offer "$2" < <(printf '%s\n' auto always never) ;;
    MODE) _spec_par_offer "$2" < <(printf '%s\n' single per-root per-leaf per-test fork-per-leaf) ;;
    esac
}

_spec_par() {
    local program=${1/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]}
    local commands command=run help
    COMPREPLY=()
    commands=$("$program" --help 2>/dev/null |
        sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\)  .*/\1/p')
    if ((COMP_CWORD > 1)) && [[ $'\n'$commands$'\n' == *$'\n'"${COMP_WORDS[1]}"$'\n'* ]]; then
        command=${COMP_WORDS[1]}
    fi
    help=$("$program" "$command" --help 2>/dev/null)

    # Bash splits --flag=value into three words.
    [[ $word != = ]] || word=
    [[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}
    local takes_value=" $flag(, --[a-z-]+)? ([A-Z/]+)  "
    if [[ $flag =~ ^--?[a-z-]+$ && $(grep '^ *-' <<<"$help") =~ $takes_value ]]; then
        _spec_par_value "${BASH_REMATCH[2]}" "$word"
    elif [[ $word == -* ]]; then
        _spec_par_offer "$word" < <(sed -nE 's/^ +(-[a-zA-Z], )?(--[a-z-]+).*/\2/p' <<<"$help")
    else
        ((COMP_CWORD > 1)) || _spec_par_offer "$word" <<<"$commands"
        _spec_par_paths -f "$word"
    fi
}

complete -F _spec_par spec-par
