'use strict';
// What both pages share. Users' text enters a page only through element(), as text nodes.

const data = JSON.parse(document.getElementById('data').textContent);

// element('td.number.dim', child...)
function element(kind, ...children) {
  const [tag, ...classes] = kind.split('.');
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  node.append(...children.flat().filter(child => child || child === 0));
  return node;
}

function addSection(title, ...children) {
  const section = element('section', element('h2', title), ...children);
  document.querySelector('main').append(section);
  return section;
}

function scaled(value, step, units) {
  let index = 0;
  for (; value >= step && index + 1 < units.length; index++) value /= step;
  // Cut, not rounded, so that a figure reads as it does on the console.
  const decimals = index === 0 || value >= 100 ? 0 : value >= 10 ? 1 : 2, shift = 10 ** decimals;
  return `${(Math.floor(value * shift + 1e-9) / shift).toFixed(decimals)} ${units[index]}`;
}

const duration = time => scaled(time, 1000, ['ns', 'us', 'ms', 's']);
const percent = (part, whole) => `${Math.round(100 * part / (whole || 1))}%`;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const largest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);
const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

// Each part is [colour, value, tooltip]; `full` is the value that fills the bar.
function bar(parts, full) {
  return element('div.bar', parts.filter(([, value]) => value > 0).map(([colour, value, title]) => {
    const part = element('span');
    part.style.width = `${100 * value / full}%`;
    part.style.background = `var(--${colour})`;
    part.title = title || '';
    return part;
  }));
}

// Each entry is [colour, label].
function legend(entries) {
  return element('div.legend', entries.map(([colour, label]) => {
    const swatch = element('i');
    swatch.style.background = `var(--${colour})`;
    return element('span', swatch, label);
  }));
}

// A heading that starts with ">" is over numbers.
function table(headings, rows) {
  const heads = headings.map(text => text[0] === '>' ? element('th.number', text.slice(1))
                                                     : element('th', text));
  return element('table', element('thead', element('tr', heads)), element('tbody', rows));
}

// A table that makes its rows `step` at a time, so that its length costs nothing.
function longTable(headings, items, makeRow, step) {
  const grid = table(headings, []);
  const more = element('button');
  let shown = 0;
  more.onclick = () => {
    grid.tBodies[0].append(...items.slice(shown, shown += step).flatMap(makeRow));
    more.textContent = `Show more (${(items.length - shown).toLocaleString('en')} left)`;
    more.hidden = shown >= items.length;
  };
  more.onclick();
  return element('div.panel', grid, more);
}
