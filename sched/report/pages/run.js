// The page of a run: its timeline, critical path and tests. html_data.c writes the rows.

const {plan, run} = data;
const OUTCOMES = ['passed', 'flaky', 'failed', 'skipped', 'not run'];
const STEP_COLOURS = {
  before_project: 'project', after_project: 'project', prepare_spec: 'class', finalize_spec: 'class',
  instantiate: 'instance', before_spec: 'instance', after_spec: 'instance', release: 'instance',
  context: 'context', before_each: 'context', after_each: 'context', deferred: 'context',
  test: 'test', await_lease: 'wait', await_cleanup: 'resource',
};
const MAX_ROWS = 12; // of one resource's leases, calls or waits; more are drawn over each other

const toSpan = ([kind, owner, slot, awaited, start, end, cause]) =>
  ({kind, owner, slot, awaited, start, end, cause});
const spans = data.spans.map(toSpan), criticalPath = data.path.map(toSpan);
const steps = data.steps.map(([kind, node, spec, resource, slot, start, end, failed]) =>
  ({kind, node, spec, resource, slot, start, end, failed}));
const results = data.results.map(([spec, round, path, outcome, time, message, output]) =>
  ({spec, round, path, outcome: OUTCOMES[outcome], time, message, output}));
const failedSpecs = new Set(results.filter(each => each.outcome === 'failed').map(each => each.spec));
const lengthOf = span => span.end - span.start;

function grouped(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return value => groups.get(value) || [];
}

function spanName({kind, owner}) {
  if (kind === 'startup') return `start of ${plan.resources[owner]}`;
  return kind === 'project' ? `before_project of ${plan.executables[owner]}` : plan.specs[owner].name;
}

function describeSpec(index) {
  const {name, mode, claims} = plan.specs[index];
  return [`${name}${failedSpecs.has(index) ? ' (failed)' : ''}`, `isolation: ${mode}`,
          ...claims.map(claim => `${claim.resource}: ${claim.contract}`)].join('\n');
}

function stepBar(step, low) {
  const subject = [plan.specs[step.spec]?.name, step.node, plan.resources[step.resource]];
  const names = [...new Set(subject.filter(Boolean))];
  return {
    start: step.start, end: step.end, low,
    colour: step.failed ? 'failed' : STEP_COLOURS[step.kind] || 'resource',
    label: low ? '' : step.kind === 'await_lease' ? names[0] : step.kind,
    tip: () => `${step.kind}${step.failed ? ' (failed)' : ''}: ${names.join(' · ')}`,
  };
}

// Spreads overlapping bars over as few lanes as hold them.
function stack(label, bars, gap) {
  const rows = [];
  for (const each of bars.sort((a, b) => a.start - b.start)) {
    let row = rows.find(candidate => candidate.end <= each.start);
    if (!row && rows.length < MAX_ROWS) rows.push(row = {bars: [], end: 0});
    row ??= rows.reduce((a, b) => a.end <= b.end ? a : b);
    row.bars.push(each);
    row.end = Math.max(row.end, each.end);
  }
  return rows.map((row, index) => ({label: index ? '' : label, gap: index ? 1 : gap, bars: row.bars,
                                    height: rows.length > 8 ? 7 : 15}));
}

function slotLanes() {
  const stays = grouped(spans.filter(span => span.kind === 'slot'), span => span.slot);
  const inSlot = grouped(steps, step => step.slot);
  const slots = [...Array(plan.jobs).keys()].filter(slot => stays(slot).length);
  return slots.map((slot, index) => ({
    label: `slot ${slot + 1}`, gap: index ? 2 : 10, height: slots.length > 24 ? 12 : 26,
    bars: stays(slot).map(span => ({
      ...span, colour: 'spec', tip: () => describeSpec(span.owner),
      label: `${failedSpecs.has(span.owner) ? '✗ ' : ''}${spanName(span)}`,
    })).concat(inSlot(slot).sort((a, b) => a.failed - b.failed).map(step => stepBar(step, true))),
  }));
}

function resourceLanes() {
  const leases = grouped(spans.filter(span => span.kind === 'leases').flatMap(span =>
    plan.specs[span.owner].claims.map(claim => ({
      ...span, resource: claim.resource, colour: claim.contract, label: spanName(span),
      tip: () => describeSpec(span.owner),
    }))), lease => lease.resource);
  const outside = grouped(steps.filter(step => step.slot < 0), step => step.resource);
  const barsOf = (resource, waits) => outside(resource)
    .filter(step => (step.kind === 'await_lease') === waits).map(step => stepBar(step, false));
  return [...stack('projects', barsOf(-1, false), 10), ...plan.resources.flatMap((name, index) => [
    ...stack(`${name}: provider`, barsOf(index, false), 12),
    ...stack(`${name}: leases`, leases(name), 4),
    ...stack(`${name}: waiting`, barsOf(index, true), 4),
  ])];
}

function causeText({cause, awaited}) {
  return {slot: 'a free slot', lease: `the lease on ${plan.resources[awaited]}`,
          alone: 'its turn to run alone', again: 'its own earlier run', ready: 'start-up'}[cause] || '';
}

function button(text, title, action) {
  return Object.assign(element('button', text), {title, onclick: action});
}

function showTimeline() {
  const critical = {label: 'critical path', height: 17, bars: criticalPath.map(link => ({
    ...link, colour: 'critical', label: spanName(link),
    tip: () => spanName(link) + (link.cause ? `\nwaited for ${causeText(link)}` : ''),
  }))};
  const timeline = new Timeline([critical, ...slotLanes(), ...resourceLanes()], run.time);
  const busy = sum(spans.filter(span => span.kind === 'slot'), lengthOf);
  const omitted = run.shortest ? ` Steps under ${duration(run.shortest)} are left out.` : '';
  const contracts = [['resource', 'provider'], ['reset', 'reset lease'],
    ['namespace', 'namespace lease'], ['own-data', 'own-data lease'], ['wait', 'waiting']];
  addSection('Timeline',
    element('div.tools',
      button('+', 'Zoom in', () => timeline.zoom(0.5)), button('−', 'Zoom out', () => timeline.zoom(2)),
      button('←', 'Earlier', () => timeline.pan(-1)), button('→', 'Later', () => timeline.pan(1)),
      button('Whole run', '', () => timeline.show(0, run.time)),
      element('span.dim', `${counted(plan.jobs, 'slot')}, busy for ` +
        `${percent(busy, run.time * plan.jobs)} of the run. Drag to zoom.${omitted}`)),
    element('div.panel', timeline.canvas, legend([
      ['spec', 'spec'], ['test', 'test'], ['context', 'context, each-hook'],
      ['instance', 'instance hook'], ['class', 'class hook'], ['failed', 'failed'],
      ...(plan.resources.length ? contracts : [])])));
}

function queueText({cause, awaited}) {
  return {slot: 'specs taking turns in a slot', alone: 'specs that run alone',
          lease: `specs taking turns on ${plan.resources[awaited]}`}[cause];
}

// A link counts for the queue that it kept the next one in, else for the one that it stood in.
function pathSummary() {
  const shares = new Map();
  criticalPath.forEach((link, index) => {
    const what = queueText(criticalPath[index + 1] || link) || spanName(link);
    shares.set(what, (shares.get(what) || 0) + lengthOf(link));
  });
  const [what, time] = [...shares].sort((a, b) => b[1] - a[1])[0];
  return `This chain, in which each had to wait for the one before, took ` +
    `${percent(sum(criticalPath, lengthOf), run.time)} of the run. ` +
    `Its largest part is ${what}: ${duration(time)}.`;
}

function showCriticalPath() {
  if (!criticalPath.length) return;
  const longest = largest(criticalPath, lengthOf);
  addSection('Critical path', element('p.dim', pathSummary()),
    longTable(['>From', 'What', 'Had waited for', '>Took', ''], criticalPath, link => element('tr',
      element('td.number.tight.dim', duration(link.start)), element('td.name', spanName(link)),
      element('td.dim', causeText(link)), element('td.number', duration(lengthOf(link))),
      element('td.chart', bar([['critical', lengthOf(link)]], longest))), 12));
}

function resultRow(result, longest) {
  const executable = plan.executables.length > 1 && plan.specs[result.spec]
    ? ` ${plan.executables[plan.specs[result.spec].executable]}` : '';
  const name = [result.path, element('span.dim', executable,
                                     plan.repeat > 1 && result.spec >= 0 && ` round ${result.round + 1}`)];
  const texts = [result.message, result.output].filter(Boolean).map(text => element('pre', text));
  const tone = (result.outcome || 'skipped').replace(' ', '-');
  return element('tr', element(`td.tight.toned.${tone}`, result.outcome),
    element('td.name', texts.length ? element('details', element('summary', name), texts) : name),
    element('td.number', result.outcome && duration(result.time)),
    element('td.chart', bar([['test', result.time]], longest)));
}

function showTests() {
  const choice = (label, options) => Object.assign(
    element('select', options.map(text => element('option', text))), {title: label});
  const search = Object.assign(element('input'), {type: 'search', placeholder: 'Filter by path'});
  const present = OUTCOMES.filter(name => results.some(result => result.outcome === name));
  const outcome = choice('Outcome', ['any outcome', ...present]);
  const order = choice('Order', ['slowest first', 'by spec']);
  const count = element('span.dim'), list = element('div');
  const update = () => {
    const words = search.value.trim().toLowerCase().split(/\s+/);
    const shown = results.filter(result => (!outcome.selectedIndex || result.outcome === outcome.value)
      && words.every(word => result.path.toLowerCase().includes(word)));
    shown.sort(order.selectedIndex ? (a, b) => a.spec - b.spec : (a, b) => b.time - a.time);
    const longest = largest(shown, result => result.time);
    count.textContent = counted(shown.filter(result => result.outcome).length, 'result');
    list.replaceChildren(longTable(['Outcome', 'Test', '>Time', ''], shown,
                                   result => resultRow(result, longest), 50));
  };
  search.oninput = outcome.onchange = order.onchange = update;
  update();
  addSection('Tests', element('div.tools', search, outcome, order, count), list);
}

showTimeline();
showCriticalPath();
showTests();
