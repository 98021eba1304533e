// Asks for status.json again and again, and shows it. Ages go by the relay's clock, not the browser's.

const REFRESH_MS = 2000;
const TIMEOUT_MS = 10_000;
/** Figures that were asked for longer ago than this are no longer live, even if a request is still open. */
const FRESH_MS = 2 * REFRESH_MS;
const MAX_NAMED = 10;
const CERTIFICATE_NOTICE_DAYS = 14;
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
/** When the request for the latest figures was made, by the browser's clock. */
let askedAt = Date.now();
let paused = false;
/** How the last request ended; 'awaited' from the load or a Resume until one has. */
let answer = 'awaited';
/** Only the newest request counts. */
let requests = 0;
let timer;

/** The syncer's state begins anew at each retry, so an outage is counted from the last bytes. */
const silence = ({syncer, relay, time}) =>
  syncer.silence_seconds === null ? age(relay.started, time) : duration(Math.floor(syncer.silence_seconds));

function goneNotices({gone}) {
  if (!gone.count) return [];
  const names = gone.consumers.slice(0, MAX_NAMED).map(consumer => consumer.display_name).join(', ');
  const more = gone.count > MAX_NAMED ? ` and ${count(gone.count - MAX_NAMED)} more` : '';
  return [['bad', `${plural(gone.count, 'consumer')} gone: ${names}${more}.`]];
}

function configNotices({config: {reload_refused, awaiting_restart, overridden}}) {
  return [
    reload_refused && ['warn', `The reload at ${dateAndClock(reload_refused)} was refused, and the refused settings are not in force. The events say why.`],
    awaiting_restart.length && ['warn', `Changed in the config file, and awaiting a restart: ${awaiting_restart.join(', ')}.`],
    overridden.length && ['idle', `CHANGE REPLICATION SOURCE TO outranks ${overridden.join(', ')} in the config file.`],
  ].filter(Boolean);
}

function certificateNotices({certificates, time}) {
  return certificates
    .filter(({expires}) => secondsBetween(time, expires) < CERTIFICATE_NOTICE_DAYS * 86400)
    .map(({key, expires}) => {
      const [tone, verb] = secondsBetween(time, expires) > 0 ? ['warn', 'expires'] : ['bad', 'expired'];
      return [tone, `The certificate in ${key} ${verb} on ${dateAndClock(expires)}. Renew it, then reload.`];
    });
}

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
  } else if (syncer.silent) {
    notices.push(['warn', `Nothing has come from the source for ${silence(status)}, not even a heartbeat. `
      + "The source, the network or the relay's disk has stalled."]);
  }
  notices.push(...goneNotices(status), ...configNotices(status), ...certificateNotices(status));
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

function showSource(status) {
  const {syncer, archive, origin, history, time} = status;
  const [state, tone] = syncer.silent ? ['silent', 'warn']
    : syncer.source_is_behind && syncer.state === 'streaming' ? ['left behind', 'bad']
    : [syncer.state.replace('_', ' '), SYNCER_TONES[syncer.state] ?? 'busy'];
  const steady = !syncer.silent && ['streaming', 'stopped', 'halted'].includes(syncer.state);
  const restores = followsArchive(status) && syncer.silence_seconds === null;
  put($('source-state'), state, `pill ${tone}`);
  put($('source-name'), syncer.source);
  put($('source-origin'), origin
    ? list(`MySQL ${origin.version}`, `server id ${origin.server_id}`, origin.generation > 1 && `generation ${origin.generation}`)
    : 'Nothing received yet');
  put($('source-detail'), list(
    steady ? `${syncer.state} for ${age(syncer.since, time)}`
      : restores ? `${archive.state} for ${age(archive.since, time)}`
      : `nothing received for ${silence(status)}`,
    syncer.semi_sync && 'semi-sync',
    syncer.relay_chain.length && `through ${plural(syncer.relay_chain.length, 'relay')}`));
  $('link-in').className = `link ${tone}`;
  put($('rate-in'), history.length ? rate(history.at(-1).ingested_bytes_per_second) : '');
  put($('lag-in'), list(`lag ${duration(syncer.lag_seconds)}`, syncer.lag_bytes && size(syncer.lag_bytes)));
}

function showRelay({relay, ready, store, time}) {
  const {end, files} = store;
  put($('name'), relay.name);
  put($('identity'), list(`binlog-relay ${relay.version}`, `server id ${relay.server_id}`, `up ${age(relay.started, time)}`));
  put($('relay-state'), ready ? 'ready' : 'not ready', `pill ${ready ? 'good' : 'bad'}`);
  put($('relay-name'), relay.address);
  put($('relay-store'), amount(files.length, store.size_bytes));
  put($('relay-end'), end ? `at ${end.file}:${end.position}` : '');
  put($('range-summary'), end ? 'Pins show where the consumers below stand' : 'The store is empty');
  put($('range-start'), end ? list(files[0].name, store.oldest_time && `from ${dateAndClock(store.oldest_time)}`) : '');
  put($('range-end'), end ? list(`${end.file}:${end.position}`, end.time && dateAndClock(end.time)) : '');
  put($('gtids').firstChild, `executed: ${store.gtid_executed.replaceAll('\n', ' ') || 'none'}`);
  put($('gtids').lastChild, `purged: ${store.gtid_purged.replaceAll('\n', ' ') || 'none'}`);
}

/** There may be thousands, so they are listed only while that is asked for. */
function showFiles({store, archive}) {
  const faults = (kind, {ranges}) => ranges.map(range => ['bad', list(fileRange(range), kind, range.damage)]);
  const lines = !$('file-list').open ? [] : [
    ...archive ? [...faults('gap', archive.gaps), ...faults('damaged in the archive', archive.damaged)] : [],
    ...store.files.map(file => [file.damage ? 'bad' : '',
      list(file.name, size(file.size_bytes), file.closed && `until ${dateAndClock(file.closed)}`, file.damage)]),
  ];
  repeat($('files'), lines, () => element('li'), (node, [tone, text]) => put(node, text, tone));
}

/** Of the same moment as the states beside it. As in the metrics, it is 0 only if every lag is known to be. */
function worstLag(consumers) {
  const worst = consumers.reduce((most, consumer) => Math.max(most, consumer.lag_seconds), 0);
  return worst === 0 && consumers.some(consumer => consumer.lag_seconds === null) ? null : worst;
}

function showHolds({gone}) {
  const holders = [gone.count && plural(gone.count, 'gone consumer'), gone.one_off_count && plural(gone.one_off_count, 'one-off reader')];
  const unlisted = gone.count > gone.consumers.length ? ` The table has ${count(gone.consumers.length)} of the gone.` : '';
  put($('holds'), !holders.some(Boolean) ? '' : `${size(gone.held_bytes)} held for ${holders.filter(Boolean).join(' and ')}. `
    + `A hold keeps files from max_age, but not from max_size or min_free_disk.${unlisted}`);
}

function showConsumers({consumers, gone, history}) {
  const members = state => state === 'gone' ? gone.count : consumers.filter(each => each.state === state).length;
  const groups = Object.entries(STATES)
    .map(([state, look]) => ({...look, members: members(state)}))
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
  put($('lag-out'), consumers.length ? `worst lag ${duration(worstLag(consumers))}` : '');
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
    put(level, event.level, event.ended ? 'idle' : LEVEL_TONES[event.level]);
    put(message, event.ended ? `${event.message} (over since ${clock(event.ended)})` : event.message);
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
  for (const part of [showNotices, showSource, showRelay, showArchive, showFiles, showConsumers, showHolds, showTables, showEvents, showCounters]) part(latest);
  for (const plot of plots) plot.show(latest.history);
  table.show(latest);
}

/** Old figures must not pass for current ones. This goes by the clock, because a frozen relay lets a request hang. */
function showLiveness() {
  const overdue = Math.abs(Date.now() - askedAt) > FRESH_MS;
  const [label, tone, cause] = paused ? ['paused', 'idle', 'The page is paused.']
    : answer === 'awaited' ? ['loading', 'idle', 'Waiting for the relay.']
    : answer === 'failed' || overdue ? ['no answer', 'bad', 'The relay does not answer.']
    : ['live', 'good', ''];
  const stood = latest ? ` This is how it stood at ${dateAndClock(latest.time)}, ${duration(Math.max(0, Math.floor((Date.now() - askedAt) / 1000)))} ago.` : '';
  put($('live'), label, `pill ${tone}`);
  put($('pause'), paused ? 'Resume' : 'Pause');
  $('main').classList.toggle('stale', label !== 'live');
  $('outdated').hidden = label === 'live' || (label === 'loading' && !latest && !overdue);
  put($('outdated'), cause + stood, `notice ${tone}`);
  const summary = label === 'live' ? list($('source-state').textContent, latest.gone.count && `${count(latest.gone.count)} gone`) : label;
  document.title = list(latest?.relay.name, summary, 'binlog-relay');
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
  clearTimeout(timer);
  const request = ++requests;
  if (paused) return;
  const started = Date.now();
  const status = await fetchStatus();
  if (request !== requests) return;
  timer = setTimeout(refresh, Math.max(0, Math.min(REFRESH_MS, started + REFRESH_MS - Date.now())));
  answer = status ? 'received' : 'failed';
  if (status) {
    if (started - askedAt > TIMEOUT_MS) trends.clear();
    trends.add(status);
    latest = status;
    askedAt = started;
    show();
  }
  showLiveness();
}

/** What is on the page counts as old until a new request has been answered. */
function startOver() {
  answer = 'awaited';
  refresh();
  showLiveness();
}

$('pause').onclick = () => {
  paused = !paused;
  startOver();
};
// A browser slows the timers of a hidden tab down to one a minute.
document.onvisibilitychange = () => document.hidden || startOver();
$('only-warnings').onchange = $('file-list').ontoggle = window.onresize = show;
setInterval(showLiveness, 250);
refresh();
