#!/usr/bin/env bash
# usage: manual.sh SPEC-PAR OUTPUT
# Writes the man page. Commands and options come from --help, so the two cannot disagree.
set -euo pipefail
shopt -s inherit_errexit
program=$1

# Turns a command's --help into roff, without the options that the file $1 has already described.
to_roff() {
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' | awk -v known="$1" '
        BEGIN { while ((getline line < known) > 0) described[line] = 1 }
        NR == 1 { sub(/^usage: /, ""); print ".B " $0; next }
        /^[A-Z][a-z ]*:$/ { title = $0; next }
        /^ +\\-/ {
            sub(/^ +/, "")
            name = $0; sub(/  .*/, "", name)
            text = $0; sub(/^[^ ]+( [^ ]+)*  +/, "", text)
            if ((name text) in described) { shared = shared (shared ? ", " : "") name; next }
            if (title) print ".PP\n" title
            title = ""
            print ".TP\n.B " name "\n\\&" text
            print name text >> known
            next
        }
        /^$/ { if (!paragraphs++) print ".PP"; next }
        { print "\\&" $0 }
        END { if (shared) print ".PP\nAs above: " shared "." }'
}

describe_commands() {
    local command
    for command in $("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\)  .*/\1/p'); do
        echo ".SS $command"
        "$program" "$command" --help | to_roff "$1"
    done
}

: >"$2.options"
commands=$(describe_commands "$2.options")
version=$("$program" --version)
rm "$2.options"
cat >"$2" <<END
.TH SPEC\\-PAR 1 "" "$version" "User Commands"
.nh
.ad l
.SH NAME
spec\\-par \\- run C specs in parallel under checked cleanup contracts
.SH SYNOPSIS
.B spec\\-par
.RI [ COMMAND "] [" options "] " EXECUTABLE | DIRECTORY ...
.SH DESCRIPTION
Each spec says how it cleans up after itself on the resources that it shares.
.B spec\\-par
works out which specs may run together, refuses a plan that is unsafe, and runs the rest.
A directory is searched for spec executables; nothing else in it is executed.
The default command is
.BR run .
.SH COMMANDS
$commands
.SH EXIT STATUS
.IP 0
Everything selected passed or was skipped.
.IP 1
A test or hook failed, or an audit has findings.
.IP 2
Bad usage, or no test was selected.
.IP 3
The plan was rejected, and nothing ran.
.IP 4
The environment failed: a resource, before_project, an executable or a report file.
.IP 77
Every selected test was skipped, and \-\-exit\-skipped was given.
.PP
When interrupted, it cleans up and ends by the same signal.
.SH SEE ALSO
The manual, in
.I share/doc/specpar
under the prefix where
.B spec\\-par
is installed.
END
