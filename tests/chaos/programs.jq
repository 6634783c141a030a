# Judges one run of programs.sh's suite, as oracle.jq does. $script has each program's name, outcome,
# fault and framework. The programs themselves say BROKEN if a lease or a lock was not theirs.

{plain: 1, tap: 2, check: 8, cmocka: 5, googletest: 12} as $sizes
| ($script | split("\n")[1:-1] | map(split(" ") | {name: .[0], outcome: .[1], fault: .[2], framework: .[3]})) as $programs
| [inputs] as $events
| ($events | map(select(.event == "result"))) as $results

# GoogleTest's specs have their suites' names, and at most one program is of that kind.
| def results_of: . as $program
    | $results | map(select(if .spec | test("^p[0-9]$") then .spec == $program.name
                            else $program.framework == "googletest" end));

  def outcome: map(.outcome | sub("not run"; "blocked"))
    | [("failed", "blocked", "flaky", "passed", "skipped") as $worst | select(index($worst)) | $worst][0];

  def judge_program: . as $program | results_of
    | (select(outcome != $program.outcome) | "\($program.name) is \(outcome), not \($program.outcome): \(map(.message) | add | @json)"),
      (select($program.outcome == "passed" and length != $sizes[$program.framework])
       | "\($program.name) has \(length) results");

  ($programs[] | judge_program),
  ($results[] | tojson | capture("(?<text>BROKEN [^\\\\\"]*)").text),
  ((if any($programs[]; .outcome == "failed") then 1 else 0 end) as $wanted
   | select($status != $wanted) | "the status is \($status), not \($wanted)"),
  (select($events[-1].event != "run_ended") | "the events stop short"),
  "figures \($results | length) \($programs | map(select(.fault != "none" and .outcome != "blocked")) | length) 0"
