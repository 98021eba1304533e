// The table of consumers: search, filter, sort and pages. Only one page is ever in the document.

/** Adds to each consumer how fast it reads and gains. */
class Trends {
  /** A slow client takes bytes in gulps the size of its socket buffer, so a rate needs many replies. */
  static READINGS = 15;
  /** A socket that has been full for this long is not just between two writes. */
  static STALL_SECONDS = 2;
  tracks = new Map();

  add({consumers, time}) {
    const known = this.tracks;
    this.tracks = new Map();
    for (const consumer of consumers) {
      const key = `${consumer.connection_id} ${consumer.since}`;
      const readings = known.get(key) ?? [];
      this.tracks.set(key, readings);
      consumer.stalled = consumer.stalled_seconds >= Trends.STALL_SECONDS;
      const still = consumer.stalled || readings.at(-1)?.sent === consumer.sent_bytes;
      readings.push({time, sent: consumer.sent_bytes, lag: consumer.lag_bytes});
      if (readings.length > Trends.READINGS) readings.shift();

      const [first] = readings;
      const seconds = secondsBetween(first.time, time);
      const lagsKnown = first.lag !== null && consumer.lag_bytes !== null;
      consumer.rate = still ? 0 : seconds ? (consumer.sent_bytes - first.sent) / seconds : null;
      consumer.gain = seconds && lagsKnown && !still ? (first.lag - consumer.lag_bytes) / seconds : null;
    }
  }

  /** For after a time without replies, whose average would pass for the present rate. */
  clear() {
    this.tracks.clear();
  }
}

function explain(consumer) {
  if (consumer.state === 'parked') return consumer.note ? '' : 'Waits for the relay';
  if (consumer.state === 'starting') return 'Finding its start';
  if (consumer.state === 'caught_up') return '';
  if (consumer.stalled) return `Has taken no bytes for ${duration(Math.floor(consumer.stalled_seconds))}`;
  const cause = consumer.state === 'blocked' ? 'Slow client or network' : 'Reading the store';
  // At the tail, lag comes and goes with every commit; that is no trend.
  if (!consumer.gain || consumer.lag_seconds < 2) return cause;
  return consumer.gain > 0
    ? `${cause}; catches up in about ${duration(Math.ceil(consumer.lag_bytes / consumer.gain))}`
    : `${cause}; falls behind by ${rate(-consumer.gain)}`;
}

/** The lines of each cell of a consumer's row. The row and the search both read these, so the two cannot differ. */
function describe(consumer, now) {
  const {display_name, user, server_id, program, uuid, file, position, lag_bytes, since, held} = consumer;
  const serverId = server_id !== null && `server id ${server_id}`;
  const state = [STATES[consumer.state].label];
  const lagSize = lag_bytes === null ? '' : size(lag_bytes);
  if (consumer.state === 'gone') {
    return [
      [display_name, list(user, serverId), list(program, uuid)],
      state,
      [lagSize],
      [],
      [position === null ? file : `${file}:${position}`, `${age(since, now)} ago`],
      [`Gone since ${dateAndClock(since)}`,
        held ? `Holds ${amount(held.file_count, held.size_bytes)} from ${held.first_file} until ${dateAndClock(consumer.until)}`
          : `Its file is purged or in a gap, so nothing is held. Listed until ${dateAndClock(consumer.until)}`,
        serverId ? `To let it go: FORGET CONSUMER ${server_id}` : 'To let it go: FORGET CONSUMER and its name in quotes'],
    ];
  }
  return [
    [display_name, list(user, serverId, `connection id ${consumer.connection_id}`), list(consumer.address, consumer.tls && 'TLS', program, uuid)],
    state,
    [duration(consumer.lag_seconds), lagSize],
    [consumer.rate === null ? '' : rate(consumer.rate)],
    [lag_bytes === null ? file : `${file}:${position}`,
      list(consumer.by_gtid ? 'by GTID' : 'by position', `${size(consumer.sent_bytes)} sent in ${age(since, now)}`)],
    [explain(consumer), consumer.note],
  ];
}

class ConsumerTable {
  static COLLATOR = new Intl.Collator('en', {numeric: true});
  /** Ascending orders. The gone and then the slowest are listed first, and that settles ties. */
  static ORDERS = {
    lag: (a, b) => b.rank - a.rank,
    name: (a, b) => ConsumerTable.COLLATOR.compare(a.display_name, b.display_name),
    state: (a, b) => worry(a) - worry(b),
    rate: (a, b) => (a.rate ?? -1) - (b.rate ?? -1),
  };
  state = null;
  order = 'lag';
  descending = true;
  page = 0;

  constructor() {
    $('search').oninput = $('page-size').onchange = () => this.change({page: 0});
    $('previous').onclick = () => this.change({page: this.page - 1});
    $('next').onclick = () => this.change({page: this.page + 1});
    for (const header of document.querySelectorAll('[data-sort]')) {
      const order = header.dataset.sort;
      header.onclick = () =>
        this.change({order, descending: order === this.order ? !this.descending : order !== 'name', page: 0});
    }
  }

  show(status) {
    const all = [...status.gone.consumers.map(consumer => ({...consumer, state: 'gone'})), ...status.consumers];
    all.forEach((consumer, rank) => consumer.rank = rank);
    this.change({status, all});
  }

  change(settings) {
    Object.assign(this, settings);
    const found = this.search();
    const matching = found.filter(consumer => this.state === null || consumer.state === this.state);
    const order = ConsumerTable.ORDERS[this.order];
    matching.sort((a, b) => this.descending ? order(b, a) : order(a, b));
    this.drawControls(found);
    this.drawPage(matching);
    drawRange(this.status, matching);
  }

  /** The rows that show the text as typed, such as "server id 16". If there are none, those that show all of its words. */
  search() {
    const words = $('search').value.toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length) return this.all;
    const texts = this.all.map(consumer => visible(describe(consumer, this.status.time).flat().join(' ')).toLowerCase());
    const whole = this.all.filter((_, i) => texts[i].includes(words.join(' ')));
    return whole.length ? whole : this.all.filter((_, i) => words.every(word => texts[i].includes(word)));
  }

  drawControls(found) {
    repeat($('states'), [null, ...Object.keys(STATES)], () => document.createElement('button'), (button, state) => {
      const members = found.filter(consumer => state === null || consumer.state === state);
      put(button, `${STATES[state]?.label ?? 'all'} ${count(members.length)}`, STATES[state]?.tone);
      button.setAttribute('aria-pressed', state === this.state);
      button.onclick = () => this.change({state, page: 0});
    });
    for (const header of document.querySelectorAll('[data-sort]')) {
      if (header.dataset.sort === this.order) header.setAttribute('aria-sort', this.descending ? 'descending' : 'ascending');
      else header.removeAttribute('aria-sort');
    }
  }

  drawPage(matching) {
    const pageSize = Number($('page-size').value);
    const lastPage = Math.max(0, Math.ceil(matching.length / pageSize) - 1);
    this.page = Math.min(this.page, lastPage);
    const first = this.page * pageSize;
    const shown = matching.slice(first, first + pageSize);
    const place = placesIn(this.status);
    repeat($('rows'), shown, emptyRow, (row, consumer) => fillRow(row, consumer, place, this.status.time));
    const nobody = this.all.length ? 'No consumer matches.' : `No consumer is connected to ${this.status.relay.address}.`;
    put($('shown'), shown.length ? `${count(first + 1)}–${count(first + shown.length)} of ${count(matching.length)}` : nobody);
    $('previous').disabled = this.page === 0;
    $('next').disabled = this.page === lastPage;
  }
}

function emptyRow() {
  return element('tr', '',
    element('td', '', element('p', 'strong'), element('p'), element('p')),
    element('td', '', element('span', 'pill')),
    element('td', 'number', element('p', 'strong'), element('p')),
    element('td', 'number', element('p')),
    element('td', '', element('p'), element('div', 'track', element('div')), element('p')),
    element('td', '', element('p'), element('p'), element('p')));
}

function fillRow(row, consumer, place, now) {
  row.className = STATES[consumer.state].tone;
  describe(consumer, now).forEach((lines, cell) =>
    row.children[cell].querySelectorAll('p, .pill').forEach((node, line) => put(node, lines[line] ?? '')));
  const share = consumer.lag_bytes === null ? null : place(consumer.file, consumer.position, consumer.lag_bytes);
  const track = row.querySelector('.track');
  track.hidden = share === null;
  track.firstChild.style.width = `${Math.max(1, share * 100)}%`;
}
