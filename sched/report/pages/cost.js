// The page of `spec-par cost`. Its data is what --json writes.

const MODES = Object.keys(data.modes);
const SCOPES = [
  ['project', 'project'], ['resource', 'resource'], ['class', 'class'], ['instance', 'instance'],
  ['context', 'context'], ['test', 'test'], ['reset', 'reset'], ['namespace', 'namespace'],
  ['await_lease', 'wait'], ['await_cleanup', 'own-data'],
];
const WORK = SCOPES.filter(([scope]) => !scope.startsWith('await'));

const NOISE_FLOOR = 1e5; // as in cost.h

const size = bytes => scaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB']);
const times = multiplier => multiplier ? `${multiplier.toFixed(1)}×` : '–';
const placeOf = ({file, line}) => file ? `${file}:${line}` : '';
const setupOf = cell => cell.measured?.setup_ns.median ?? cell.predicted?.setup_ns ?? 0;
const spread = ({median, min, max}) =>
  element('span.dim', data.runs > 1 && median >= NOISE_FLOOR &&
                      ` ±${percent((max - min) / 2, median)}`);

function verdict(cell) {
  if (cell.code) return element('span.dim', `n/a [${cell.code}]`);
  const tone = {failed: 'failed', passed: 'passed', predicted: 'skipped'}[cell.status];
  return [element(`span.toned.${tone}`, cell.status),
          element('span.dim', cell.left_out > 0 && ` without ${counted(cell.left_out, 'spec')}`)];
}

// The parts of a cell's bar: its scopes, or else the predicted setup.
function timeParts(cell) {
  if (cell.code) return [];
  if (!cell.measured) return [['instance', setupOf(cell), `predicted setup: ${duration(setupOf(cell))}`]];
  return WORK.map(([scope, colour]) => {
    const {calls, time_ns: time} = cell.measured.scopes[scope];
    return [colour, time, `${scope}: ${counted(calls, 'call')}, ${duration(time)}`];
  });
}

const scopeLegend = () => legend(WORK.map(([scope, colour]) => [colour, scope]));
const fullOf = bars => largest(bars, parts => sum(parts, ([, value]) => value));

function modeTable(modes) {
  const full = fullOf(MODES.map(mode => timeParts(modes[mode])));
  return table(['Mode', 'Result', '>Instances', '>Setup', '>Predicted', '>Multiplier', '>Wall time',
                'Time by scope'], MODES.map(mode => {
    const cell = modes[mode], {measured, predicted} = cell;
    const figure = value => value ? [duration(value.median), spread(value)] : '–';
    return element('tr', element('td.tight', mode), element('td', verdict(cell)),
      element('td.number', measured?.instances ?? predicted?.instances ?? '–'),
      element('td.number', figure(measured?.setup_ns)),
      element('td.number', predicted ? duration(predicted.setup_ns) : '–'),
      element('td.number', element('b', times(cell.multiplier))),
      element('td.number', figure(measured?.elapsed_ns)),
      element('td.chart', bar(timeParts(cell), full)));
  }));
}

function scopeTable(modes) {
  const ran = MODES.filter(mode => modes[mode].measured);
  const used = SCOPES.filter(([scope]) => ran.some(mode => modes[mode].measured.scopes[scope].calls));
  return table(['Scope', ...ran.map(mode => `>${mode}`)], used.map(([scope]) =>
    element('tr', element('td', scope), ran.map(mode => {
      const {calls, time_ns: time, bytes} = modes[mode].measured.scopes[scope];
      if (!calls) return element('td.number.dim', '–');
      return element('td.number', duration(time),
                     element('div.dim', counted(calls, 'call'), bytes > 0 && `, ${size(bytes)}`));
    }))));
}

function memoryTable() {
  const ran = MODES.filter(mode => data.modes[mode].measured);
  const bars = ran.map(mode => WORK.map(([scope, colour]) => {
    const {bytes} = data.modes[mode].measured.scopes[scope];
    return [colour, bytes, `${scope}: ${size(bytes)}`];
  }));
  return table(['Mode', '>Allocated', 'By scope'], ran.map((mode, index) => element('tr',
    element('td.tight', mode), element('td.number.tight', size(fullOf([bars[index]]))),
    element('td.chart', bar(bars[index], fullOf(bars))))));
}

function showSummary() {
  const declared = data.modes.declared;
  const card = (value, label) => element('div.card', element('b', value), label);
  document.querySelector('h1').after(
    element('p.dim', `${counted(data.specs.length, 'spec')}, ${counted(data.tests, 'test')}, ` +
      `-j${data.jobs}, ${data.runs > 1 ? `the median of ${data.runs} runs` : 'one run'}. Setup is ` +
      'the instance and context scopes, which a mode repeats; the multiplier compares it with a ' +
      'single instance.'),
    element('div.cards', card(duration(declared.measured.elapsed_ns.median), 'wall time, as declared'),
      card(duration(setupOf(declared)), 'setup'), card(times(declared.multiplier), 'multiplier'),
      card(declared.measured.instances.toLocaleString('en'), 'instances')));
  if (declared.failure)
    addSection('The suite fails as declared', element('div.problem.failed', element('pre', declared.failure)));
}

function showAdvice() {
  const most = largest(data.advice, advice => advice.saving_ns);
  addSection('Advice', !data.advice.length ? element('p.dim', 'No setup or lease is worth changing.')
    : longTable(['>Would save', '', 'Change'], data.advice, advice => element('tr',
      element('td.number.tight', element('b', duration(advice.saving_ns))),
      element('td.chart.short', bar([['instance', advice.saving_ns]], most)),
      element('td.name', advice.text, element('div.dim', element('code', placeOf(advice))))), 6));
}

function specRows(spec) {
  const more = element('td');
  more.colSpan = MODES.length;
  const details = Object.assign(element('tr', more), {hidden: true});
  const name = element('details', element('summary', spec.name,
    element('span.dim', ` ${counted(spec.tests, 'test')}, ${spec.mode}`)));
  name.ontoggle = () => {
    details.hidden = !name.open;
    more.replaceChildren(element('div.inset',
      element('p.dim', element('code', `${placeOf(spec)} in ${spec.executable}`)),
      modeTable(spec.modes), scopeTable(spec.modes), MODES.map(mode =>
        spec.modes[mode].failure && element('pre', `${mode}: ${spec.modes[mode].failure}`))));
  };
  const full = largest(MODES, mode => setupOf(spec.modes[mode]));
  return [element('tr', element('td.name', name), MODES.slice(1).map(mode => {
    const cell = spec.modes[mode];
    if (cell.code) return element('td.mode', verdict(cell));
    return element('td.mode', element(mode === spec.mode ? 'b' : 'span', duration(setupOf(cell))),
      cell.failure ? element('span.toned.failed', ' fails')
                   : element('span.dim', cell.multiplier && ` ${times(cell.multiplier)}`),
      full >= NOISE_FLOOR && bar([[mode === spec.mode ? 'instance' : 'wait', setupOf(cell)]], full));
  })), details];
}

showSummary();
addSection('The whole suite, under each mode', element('div.panel', modeTable(data.modes), scopeLegend()));
showAdvice();
addSection('Setup of each spec', element('p.dim', 'The dearest first. Its own mode is in colour.'),
  longTable(['Spec', ...MODES.slice(1)],
            data.specs.sort((a, b) => setupOf(b.modes.declared) - setupOf(a.modes.declared)),
            specRows, 25));
addSection('Calls and time by scope', element('div.panel', scopeTable(data.modes)));
addSection('Memory', data.bytes_available ? element('div.panel', memoryTable(), scopeLegend())
  : element('p.dim', 'Unavailable: jemalloc does not serve malloc in every executable.'));
