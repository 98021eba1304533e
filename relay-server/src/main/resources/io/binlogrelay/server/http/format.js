'use strict';
// Numbers as words, and the only ways in which text reaches the document: never as markup.

const $ = id => document.getElementById(id);
const UNKNOWN = 'unknown';

/** Control characters and direction overrides could hide or reorder text, so they are spelled out. */
function visible(text) {
  return String(text).replace(/[\p{Cc}\p{Cf}]/gu, c => '\\u' + c.codePointAt(0).toString(16).padStart(4, '0'));
}

/** Leaves unchanged text alone, so that a selection survives a refresh. */
function put(node, text, className) {
  const shown = visible(text);
  if (node.textContent !== shown) node.textContent = shown;
  if (className !== undefined) node.className = className;
  return node;
}

function element(tag, className = '', ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.map(child => child instanceof Node ? child : visible(child)));
  return node;
}

/** Gives parent one child for each item, reusing those that it has. */
function repeat(parent, items, create, fill) {
  while (parent.children.length > items.length) parent.lastChild.remove();
  items.forEach((item, i) => fill(parent.children[i] ?? parent.appendChild(create()), item));
}

const count = n => n.toLocaleString('en-US');
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
const list = (...parts) => parts.filter(Boolean).join(' · ');
const sentence = text => text.replace(/\.$/, '');
const CLOCK = new Intl.DateTimeFormat('en-GB', {timeStyle: 'long'});
const DATE = new Intl.DateTimeFormat('sv-SE');
/** In the browser's zone, which it names. */
const clock = time => CLOCK.format(new Date(time));
const dateAndClock = time => `${DATE.format(new Date(time))} ${clock(time)}`;
const secondsBetween = (from, to) => Math.max(0, (Date.parse(to) - Date.parse(from)) / 1000);

function size(bytes) {
  if (bytes === null) return UNKNOWN;
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  let unit = 0;
  for (; bytes >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${Number(bytes.toFixed(unit === 0 || bytes >= 100 ? 0 : 1))} ${units[unit]}`;
}

const rate = bytesPerSecond => bytesPerSecond === null ? UNKNOWN : size(bytesPerSecond) + '/s';

function duration(seconds) {
  if (seconds === null) return UNKNOWN;
  if (seconds > 0 && seconds < 1) return `${Math.ceil(seconds * 1000)}ms`;
  const whole = Math.round(seconds);
  const parts = [[whole / 86400, 'd'], [whole / 3600 % 24, 'h'], [whole / 60 % 60, 'm'], [whole % 60, 's']]
    .map(([value, unit]) => [Math.floor(value), unit]);
  const first = parts.findIndex(([value]) => value > 0);
  return first < 0 ? '0s' : parts.slice(first, first + 2).filter(([value]) => value > 0).map(part => part.join('')).join(' ');
}

const age = (from, to) => duration(Math.floor(secondsBetween(from, to)));
const amount = (files, bytes) => `${size(bytes)} in ${plural(files, 'file')}`;

/** Consumer states, the most worrying first. */
const STATES = {
  gone: {label: 'gone', tone: 'bad'},
  blocked: {label: 'blocked', tone: 'warn'},
  parked: {label: 'parked', tone: 'wait'},
  catching_up: {label: 'catching up', tone: 'busy'},
  starting: {label: 'starting', tone: 'idle'},
  caught_up: {label: 'caught up', tone: 'good'},
};
const worry = consumer => -Object.keys(STATES).indexOf(consumer.state);
