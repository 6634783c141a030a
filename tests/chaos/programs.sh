# shellcheck shell=bash
# Random suites of other people's programs, for run.sh. Each is a script that checks its own leases
# and locks, and then becomes a real framework's program or misbehaves by itself.

# FRAMEWORK FAULT OUTCOME: what the manual says of each. The first eight pass.
cases=({plain,tap,check,cmocka,googletest}' none passed' plain' '{none,daemon,child}' passed'
    plain' '{status,crash,kill,hang}' failed' 'plain skip skipped' 'plain flaky flaky'
    tap' '{assert,exit,crash,status,hang}' failed' check' '{assert,exit,crash,fixture,status}' failed'
    cmocka' '{assert,exit,crash,setup,group-setup,status}' failed'
    googletest' '{assert,exit,crash,setup,setup-crash,teardown,status}' failed')

# Sets `rolled`, since a subshell would draw other numbers than the seed's.
roll() {
    rolled=$((RANDOM % $1))
}

one_in() {
    ((RANDOM % $1 == 0))
}

write_program() {
    cat >program <<'END'
#!/bin/sh
broken() { echo "BROKEN $NAME: $*" && exit 9; }
if [ -d "$SHARED" ]; then # it is not when the program is only listed
    [ -z "$LOCK" ] || { exec 7>"$SHARED/$LOCK" && flock -n 7; } || broken "the lock $LOCK is held"
    [ -z "$HOW" ] || { exec 8>"$SHARED/data" && flock -n "$HOW" 8; } || broken 'data is held'
    [ -z "$CLEAN" ] || ! ls "$CLEAN" | grep -vx "$NAME" || broken 'its lease is dirty'
    [ -z "$DATA" ] || : >"$DATA/$NAME" || broken 'its lease is gone'
    [ -z "$SOCKET" ] || redis-cli -s "$SOCKET" config get dir | grep -qxF "$DATA" || broken 'no server on its data'
    [ -z "$AFTER" ] || [ -e "$SHARED/ran.$AFTER" ] || broken "$AFTER has not run"
    [ -z "$SANDBOXED" ] || : >"$TMPDIR/left.$NAME"
    sleep "$NAP"
    : >"$SHARED/ran.$NAME"
fi
case $FRAMEWORK in
plain) ;;
tap) echo 1..2 && echo 'ok 1 - one' ;;
*) exec "$CHAOS_SAMPLES/$FRAMEWORK" "$@" ;;
esac
case $FAULT in
assert) echo 'not ok 2 - two' && exit ;;
exit) exit 0 ;;
crash) kill -SEGV $$ ;;
kill) kill -KILL $$ ;;
hang) exec sleep 1000 ;;
skip) exit 77 ;;
flaky) ! mkdir "$SHARED/tried.$NAME" || exit 1 ;;
child) sleep 1000 & ;;
daemon) exec 7>&- 8>&-; setsid sleep 1000 & ;;
esac
echo 'ok 2 - two'
[ "$FAULT" != status ]
END
    chmod +x program
}

# add_program NAME: prints its entry, and adds a line for the oracle to the file `script`.
add_program() {
    local framework fault outcome uses='' keys='' env='' limit=60 contracts=(namespace own-data '[reset, exclusive]')
    roll ${#cases[@]}
    ! one_in 3 || roll 8
    read -r framework fault outcome <<<"${cases[rolled]}"
    if [[ $framework == googletest ]] && grep -q googletest script; then
        framework=plain fault=none outcome=passed
    fi
    [[ $fault != hang ]] || limit=0.2
    if [[ $fault == flaky ]] || one_in 6; then keys+=', retries: 1'; fi
    roll 4
    ((rolled == 3)) || {
        uses=", data: ${contracts[rolled]}" env+=", DATA: '{data}'"
        ((rolled == 1)) || env+=", CLEAN: '{data}'"
        if ((rolled == 2)); then env+=', HOW: -x'; else env+=', HOW: -s'; fi
        ! one_in 4 || uses=${uses/data/api} env+=", SOCKET: '{api}'"
    }
    ! one_in 4 || { roll 2 && keys+=", locks: [l$rolled]" env+=", LOCK: l$rolled"; }
    [[ -z ${CHAOS_SANDBOX:-} ]] || ! one_in 3 || keys+=', sandbox: true' env+=', SANDBOXED: yes'
    if [[ $earlier ]] && one_in 5; then
        keys+=", after: [${earlier% *}]" env+=", AFTER: ${earlier% *}"
        [[ $earlier != *failed && $earlier != *blocked ]] || outcome=blocked
    fi
    [[ $framework == googletest ]] || earlier="$1 $outcome"
    ln -s program "$1"
    roll 10
    echo "  - {path: $1, framework: $framework, timeout: $limit$keys,
     uses: {shared: own-data$uses}, env: {NAME: $1, FRAMEWORK: $framework, FAULT: $fault,
     NAP: '0.00$rolled', SHARED: '{shared}'$env}}"
    echo "$1 $outcome $fault $framework" >>script
}

# Writes spec-par.yaml for $CHAOS_SEED, and the file `script`, whose first line has the options.
write_programs() {
    local i count earlier=''
    RANDOM=$CHAOS_SEED
    write_program
    roll 16 && echo "-j$((rolled + 1)) --config spec-par.yaml" >script
    roll 6 && count=$((rolled + 2))
    {
        echo "version: 1
resources:
  shared: {provider: directory}
  data: {provider: directory}
  api: {provider: server, needs: [data], command: \"redis-server --port 0 --unixsocket {socket} --dir {data} --save ''\"}
programs:"
        for ((i = 0; i < count; i++)); do add_program "p$i"; done
    } >spec-par.yaml
}
