#!/usr/bin/env bash
# The cache of clusters and templates, and recycled databases.
# shellcheck disable=SC2016 # the scripts expand their own variables
# shellcheck source=tests/postgres/servers.sh
source "$(dirname "$0")/servers.sh"
# shellcheck source=tests/programs/programs.sh
source "$SOURCE_DIR/tests/programs/programs.sh"

# suite [KEYS]: one program, which writes what `state` holds to the file `seen`. Each build draws another `stamp`.
suite() {
    export XDG_CACHE_HOME=$SCRATCH/cache
    mkdir -p m
    [[ -e m/1.sql ]] || echo "CREATE TABLE stamp AS SELECT random(); CREATE TABLE state (v text); CREATE ROLE app" >m/1.sql
    script p 'psql -Atq "$1" -c "SET ROLE app; RESET ROLE" -c "TABLE stamp" -o stamp && psql -At "$1" -c "TABLE state" -o seen'
    config <<<"{resources: {db: {provider: postgres, migrations: m, ${1:-}}}, programs: [{path: p, uses: {db: namespace}, args: '{db.url}'}]}"
}

# expect_run built|cached STATE [ARGUMENT...]
expect_run() {
    local before how=built
    before=$(cat stamp 2>/dev/null || true)
    run "$SPEC_PAR" "${@:3}"
    expect_totals 1 0 0
    [[ $(<stamp) != "$before" ]] || how=cached
    expect_equal "$how $(xargs <seen)" "$1 $2"
}

test_a_migration_is_edited_renamed_or_removed() {
    suite
    echo "INSERT INTO state VALUES ('a')" >m/2.sql && echo "INSERT INTO state VALUES ('b')" >m/3.sql
    expect_run built 'a b'
    expect_run cached 'a b'
    expect_run built 'a b' --no-cache
    touch -r m/2.sql time && sed -i "s/'a'/'c'/" m/2.sql && touch -r time m/2.sql
    expect_run built 'c b'
    mv m/2.sql m/4.sql
    expect_run built 'b c'
    rm m/3.sql
    expect_run built c
    expect_run cached c
}

test_an_upgrade_and_a_damaged_entry_rebuild() {
    mkdir bin && ln -s "$PG_BIN"/{initdb,psql} bin
    script bin/postgres "exec $PG_BIN/postgres \"\$@\""
    suite "bindir: $PWD/bin"
    expect_run built ''
    expect_run cached ''
    cp -p bin/postgres new && mv new bin/postgres
    expect_run built ''
    for entry in cache/spec-par/*; do printf x | dd of="$entry" bs=1 seek=9000000 conv=notrunc status=none; done
    expect_run built ''
    truncate -s 1000 cache/spec-par/*
    expect_run built ''
    expect_run cached ''
}

test_what_reads_outside_its_text_is_not_cached() {
    suite
    echo a >data && echo "INSERT INTO state VALUES ('a');" >other
    for statement in '\i other' '\copy state from data' "COPY state FROM PROGRAM 'echo a'" \
        "INSERT INTO state SELECT 'a' WHERE now() > '2000-01-01'" \
        "ALTER TABLE state ADD made date DEFAULT now(); INSERT INTO state VALUES ('a'); ALTER TABLE state RENAME TO t; CREATE VIEW state AS SELECT v FROM t"; do
        echo "$statement" >m/2.sql
        expect_run built a
        expect_run built a
    done
    echo "CREATE EXTENSION pgcrypto; CREATE TABLE log (made date DEFAULT now()); INSERT INTO state VALUES ('a')" >m/2.sql
    expect_run built a
    expect_run cached a
}

test_a_setup_is_cached_only_under_a_key() {
    script seed 'psql "$1" -c "INSERT INTO state VALUES ($(cat number))"'
    suite "setup: './seed {db.url}'"
    echo 1 >number && expect_run built 1
    echo 2 >number && expect_run cached 2
    suite "setup: './seed {db.url}', cache_key: one"
    expect_run built 2
    echo 3 >number && expect_run cached 2
    suite "setup: './seed {db.url}', cache_key: two"
    expect_run built 3
}

test_two_runs_fill_it_at_once_and_one_is_killed() {
    suite
    echo "INSERT INTO state VALUES ('a')" >m/2.sql
    "$SPEC_PAR" >first.log 2>&1 &
    local first=$! killed keeper
    setsid "$SPEC_PAR" >killed.log 2>&1 &
    killed=$!
    # An entry that is being written has no name yet.
    until keeper=$(pgrep -P "$killed" | while read -r pid; do find "/proc/$pid/fd" -lname "$PWD/cache/*(deleted)" -printf "$pid\n" 2>/dev/null; done | head -n 1 | grep .); do
        kill -0 "$killed" 2>/dev/null || break
    done
    kill -KILL "$killed" ${keeper:+"$keeper"} 2>/dev/null || true
    wait "$first" || fail "$(<first.log)"
    run "$SPEC_PAR"
    expect_run cached a
    expect_equal "$(find cache/spec-par -type f | wc -l)" 2 entries
    wait_until is_reaped
}

is_reaped() {
    "$SPEC_PAR" reap >/dev/null && [[ -z $(ls "$SCRATCH.records") ]]
}

test_the_cache_is_bounded_and_removes_only_its_own() {
    suite
    mkdir -p cache/spec-par && chmod 700 cache/spec-par
    truncate -s 700M cache/spec-par/{000000000000000{1,2}.pg1,mine}
    touch -d yesterday cache/spec-par/{0000000000000002.pg1,mine}
    expect_run built ''
    expect test -e cache/spec-par/mine -a -e cache/spec-par/0000000000000001.pg1 -a ! -e cache/spec-par/0000000000000002.pg1
}

test_an_audit_sees_a_write_to_a_database_that_had_been_idle() {
    for name in p1 p2 p3 p4; do script $name true; done
    script p5 'psql "$1 dbname=postgres" -c "COMMENT ON SCHEMA public IS NULL; CREATE TABLE stray ()"'
    config <<<'{resources: {db: {provider: postgres}}, programs: [{path: p?, uses: {db: namespace}, args: ["{db}"]}]}'
    run "$SPEC_PAR" audit
    expect_count 1 'namespace-escape'
    expect_text "spec 'p5' claims a namespace"
}

random_statements() {
    local statements=(
        'INSERT INTO a (v) SELECT md5(n::text) FROM generate_series(1, #) n' 'UPDATE a SET v = repeat(v, 9) WHERE id % 7 = # % 7'
        'DELETE FROM b WHERE a < #' "SELECT setval('a_id_seq', 9000 + #)" 'TRUNCATE a CASCADE' ANALYZE 'VACUUM FULL' CHECKPOINT
        "SELECT lo_from_bytea(0, '#')" 'CREATE TABLE t# AS TABLE a' 'ALTER TABLE a ADD c# int DEFAULT #' 'DROP TABLE b'
        'INSERT INTO fast VALUES (#)' 'CREATE UNLOGGED TABLE u# AS TABLE a' "COMMENT ON TABLE a IS '#'" 'GRANT ALL ON a TO PUBLIC'
        'ALTER DATABASE :DBNAME SET work_mem = 1#00' 'REINDEX TABLE a' 'CREATE TEMP TABLE t AS TABLE a')
    for _ in {1..6}; do echo "${statements[RANDOM % ${#statements[@]}]//\#/$((RANDOM % 900 + 1))};"; done
}

test_a_recycled_database_dumps_as_the_template_does() {
    mkdir m
    echo "CREATE TABLE a (id serial PRIMARY KEY, v text); CREATE TABLE b (a int REFERENCES a); CREATE UNLOGGED TABLE fast (n int);
        INSERT INTO a (v) SELECT n FROM generate_series(1, 500) n; INSERT INTO b SELECT id FROM a; INSERT INTO fast VALUES (1)" >m/1.sql
    RANDOM=${SEED:-1}
    for i in {10..19}; do
        random_statements >"p$i.sql"
        script "p$i" 'set -e' '{ pg_dump "$1" | grep -v "^.\(un\)\?restrict"; psql -At "$1" -c "SHOW work_mem" -c "SELECT count(*) FROM pg_stats";' \
            'psql -At "$1" -c "SELECT relname, relpages, pg_relation_size(oid) FROM pg_class WHERE NOT relisshared ORDER BY 1"; } | md5sum >>dumps' \
            'psql -q "$1" -f "$0.sql" || true'
    done
    for way in 'namespace off' 'namespace on' 'reset on'; do
        config <<<"{resources: {db: {provider: postgres, migrations: m, recycle: ${way#* }}}, programs: [{path: p??, uses: {db: ${way% *}}, args: '{db.url}'}]}"
        run "$SPEC_PAR" -j1
        expect_totals 10 0 0
    done
    expect_equal "$(wc -l <dumps) $(sort -u dumps | wc -l)" '30 1' 'dumps, and different ones'
}

run_tests "$@"
