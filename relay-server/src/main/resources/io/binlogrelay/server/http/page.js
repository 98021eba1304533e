// Asks for status.json again and again, and shows it. Ages go by the relay's clock, not the browser's.

const REFRESH_MS = 2000;
const TIMEOUT_MS = 10_000;
const MAX_NAMED = 10;
const SYNCER_TONES = {streaming: 'good', backoff: 'warn', stopped: 'warn', halted: 'bad'};
const LEVEL_TONES = {info: 'idle', warn: 'warn', error: 'bad'};

const trends = new Trends();
const table = new ConsumerTable();
const plots = [
  new Plot('plot-in', 'ingested_bytes_per_second', BYTE_RATES, 'busy'),
  new Plot('plot-out', 'sent_bytes_per_second', BYTE_RATES, 'busy'),
  new Plot('plot-lag', 'syncer_lag_seconds', SECONDS, 'warn'),
  new Plot('plot-slowest', 'max_consumer_lag_seconds', SECONDS, 'warn'),
];
let latest = null;
let paused = false;
let answering = true;

function showNotices(status) {
  const {syncer, store, ready, old_passwords} = status;
  const notices = [];
  if (syncer.state !== 'streaming') {
    const effect = ready
      ? 'Consumers are served what is stored; their lag is measured against that.'
      : 'Only admins can log in until the first file arrives.';
    const reason = sentence(syncer.reason) || syncer.state;
    notices.push([syncer.state === 'halted' || syncer.may_hold_commits ? 'bad' : 'warn',
      `${followsArchive(status) ? 'Not following the archive' : 'Not streaming from the source'}: ${reason}. ${effect}`]);
  } else if (syncer.may_hold_commits || syncer.source_is_behind) {
    notices.push(['bad', `Streaming ${syncer.reason}.`]);
  }
  const damaged = store.files.filter(file => file.damage);
  if (damaged.length) {
    notices.push(['bad', `${plural(damaged.length, 'damaged file')}. ${damaged[0].name}: ${damaged[0].damage}.`]);
  }
  notices.push(...archiveNotices(status));
  if (store.undeleted_bytes) {
    notices.push(['warn', `${size(store.undeleted_bytes)} of purged files cannot be deleted. The events say why.`]);
  }
  for (const accepted of [false, true]) {
    const clients = old_passwords.filter(client => client.accepted === accepted);
    if (!clients.length) continue;
    const names = clients.slice(0, MAX_NAMED).map(client => `${client.user}@${client.name}`).join(', ');
    const what = accepted ? 'an old password' : 'a password that no longer works';
    const more = clients.length > MAX_NAMED ? ', and those in status.json' : '';
    notices.push([accepted ? 'warn' : 'bad', `${plural(clients.length, 'client')} logged in with ${what}: ${names}${more}.`]);
  }
  repeat($('notices'), notices, () => element('p'), (node, [tone, text]) => put(node, text, `notice ${tone}`));
}

function showSource({syncer, origin, history, time}) {
  const tone = SYNCER_TONES[syncer.state] ?? 'busy';
  put($('source-state'), syncer.state.replace('_', ' '), `pill ${tone}`);
  put($('source-name'), syncer.source);
  put($('source-origin'), origin
    ? list(`MySQL ${origin.version}`, `server id ${origin.server_id}`, origin.generation > 1 && `generation ${origin.generation}`)
    : 'Nothing received yet');
  put($('source-detail'), list(
    `${syncer.state.replace('_', ' ')} for ${duration(Math.floor(secondsBetween(syncer.since, time)))}`,
    syncer.semi_sync && 'semi-sync',
    syncer.relay_chain.length && `through ${plural(syncer.relay_chain.length, 'relay')}`));
  $('link-in').className = `link ${tone}`;
  put($('rate-in'), history.length ? rate(history.at(-1).ingested_bytes_per_second) : '');
  put($('lag-in'), list(`lag ${duration(syncer.lag_seconds)}`, syncer.lag_bytes && size(syncer.lag_bytes)));
}

function showRelay({relay, ready, store, time}) {
  const {end, files} = store;
  put($('identity'), list(relay.version, `server id ${relay.server_id}`, `up ${duration(Math.floor(secondsBetween(relay.started, time)))}`));
  put($('relay-state'), ready ? 'ready' : 'not ready', `pill ${ready ? 'good' : 'bad'}`);
  put($('relay-name'), relay.address);
  put($('relay-store'), `${size(store.size_bytes)} in ${plural(files.length, 'file')}`);
  put($('relay-end'), end ? `at ${end.file}:${end.position}` : '');
  put($('range-summary'), end ? 'Pins show where the consumers below stand' : 'The store is empty');
  put($('range-start'), end ? list(files[0].name, files[0].closed && `until ${dateAndClock(files[0].closed)}`) : '');
  put($('range-end'), end ? list(`${end.file}:${end.position}`, end.time && dateAndClock(end.time)) : '');
  put($('gtids').firstChild, `executed: ${store.gtid_executed.replaceAll('\n', ' ') || 'none'}`);
  put($('gtids').lastChild, `purged: ${store.gtid_purged.replaceAll('\n', ' ') || 'none'}`);
}

function showConsumers({consumers, history}) {
  const groups = Object.entries(STATES)
    .map(([state, look]) => ({...look, state, members: consumers.filter(each => each.state === state).length}))
    .filter(group => group.members > 0);
  const [worst] = groups;
  put($('consumers-state'), worst ? `${count(worst.members)} ${worst.label}` : 'none', `pill ${worst?.tone ?? 'idle'}`);
  put($('consumer-count'), `${count(consumers.length)} connected`);
  put($('consumer-detail'), list(...groups.reverse().map(group => `${count(group.members)} ${group.label}`.replaceAll(' ', '\u00a0'))));
  repeat($('shares'), groups, () => element('span'), (node, group) => {
    node.className = group.tone;
    node.style.flexGrow = group.members;
  });
  const sample = history.at(-1);
  $('link-out').className = `link ${consumers.length ? 'good' : 'idle'}`;
  put($('rate-out'), sample ? rate(sample.sent_bytes_per_second) : '');
  put($('lag-out'), consumers.length && sample ? `worst lag ${duration(sample.max_consumer_lag_seconds)}` : '');
}

function showTables({busiest_tables: {state, since, until, size_bytes, table_count, tables, note}}) {
  const summaries = {
    hidden: () => 'Shown only if this port is on loopback or has a login',
    counting: () => 'Counting',
    counted: () => list(`${size(size_bytes)} in ${plural(table_count, 'table')}`, `${clock(since)} to ${clock(until)}`),
  };
  put($('tables-summary'), summaries[state]());
  put($('tables-note'), note ?? '');
  const create = () => element('li', 'busy', element('span'), element('div', 'track', element('div')),
    element('b', 'number'), element('span', 'number soft'), element('span', 'number soft'));
  repeat($('tables'), tables, create, ({children: [name, track, bytes, rows, transactions]}, load) => {
    put(name, load.name);
    track.firstChild.style.width = `${100 * load.size_bytes / tables[0].size_bytes}%`;
    put(bytes, size(load.size_bytes));
    put(rows, plural(load.rows, 'row'));
    put(transactions, plural(load.transactions, 'transaction'));
  });
}

function showEvents({events, time}) {
  const shown = events.filter(event => event.level !== 'info' || !$('only-warnings').checked);
  const create = () => element('li', '', element('time', 'soft'), element('b'), element('span'));
  repeat($('events'), shown, create, ({children: [when, level, message]}, event) => {
    put(when, secondsBetween(event.time, time) < 12 * 3600 ? clock(event.time) : dateAndClock(event.time));
    put(level, event.level, LEVEL_TONES[event.level]);
    put(message, event.message);
  });
}

function showCounters({counters: c}) {
  const chunks = c.cache_hits + c.cache_misses;
  const figures = [
    ['Dumps', count(c.dumps)],
    ['Refused', count(c.refused_dumps)],
    ['Parked', count(c.parked_dumps)],
    ['Realigned', count(c.realigned_dumps)],
    ['Fenced', count(c.fenced_dumps)],
    ['Duplicate', count(c.duplicate_dumps)],
    ['Failed logins', count(c.failed_logins)],
    ['Cache hits', chunks ? `${(100 * c.cache_hits / chunks).toFixed(1)}%` : '–'],
    ['Mean fsync', c.fsyncs ? `${(c.fsync_nanos / c.fsyncs / 1e6).toFixed(1)}ms` : '–'],
  ];
  repeat($('counters'), figures, () => element('div', '', element('dt'), element('dd')),
    (node, texts) => texts.forEach((text, i) => put(node.children[i], text)));
}

function show() {
  if (latest === null) return;
  $('main').hidden = false;
  for (const part of [showNotices, showSource, showRelay, showArchive, showConsumers, showTables, showEvents, showCounters]) part(latest);
  for (const plot of plots) plot.show(latest.history);
  table.show(latest);
}

/** Old figures must not pass for current ones. */
function showLiveness() {
  const [label, tone] = paused ? ['paused', 'idle'] : answering ? ['live', 'good'] : ['no answer', 'bad'];
  put($('live'), label, `pill ${tone}`);
  put($('pause'), paused ? 'Resume' : 'Pause');
  $('main').classList.toggle('stale', !answering);
  $('unreachable').hidden = answering;
  put($('unreachable'), `The relay does not answer.${latest ? ` This is how it stood at ${clock(latest.time)}.` : ''}`);
  document.title = list(answering && !paused ? latest?.syncer.state : label, latest?.relay.address, 'binlog-relay');
}

async function fetchStatus() {
  try {
    // If the page's own address holds a login, fetch refuses one that is relative to it.
    const url = new URL('status.json', location.origin + location.pathname);
    const response = await fetch(url, {signal: AbortSignal.timeout(TIMEOUT_MS)});
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

async function refresh() {
  const status = paused ? null : await fetchStatus();
  setTimeout(refresh, REFRESH_MS);
  if (paused) return;
  answering = status !== null;
  if (answering) {
    trends.add(status);
    latest = status;
    show();
  }
  showLiveness();
}

$('pause').onclick = () => {
  paused = !paused;
  showLiveness();
};
$('only-warnings').onchange = window.onresize = show;
refresh();
