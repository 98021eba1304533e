// The table of consumers: search, filter, sort and pages. Only one page is ever in the document.

/** Adds to each consumer how fast it reads and gains, and for how long the page has seen it stand still. */
class Trends {
  /** A slow client takes bytes in gulps the size of its socket buffer, so a rate needs many replies. */
  static READINGS = 15;
  tracks = new Map();

  add({consumers, time}) {
    const known = this.tracks;
    this.tracks = new Map();
    for (const consumer of consumers) {
      const key = `${consumer.connection_id} ${consumer.since}`;
      const track = known.get(key) ?? {readings: []};
      this.tracks.set(key, track);
      if (track.readings.at(-1)?.sent !== consumer.sent_bytes) track.moved = time;
      track.readings.push({time, sent: consumer.sent_bytes, lag: consumer.lag_bytes});
      if (track.readings.length > Trends.READINGS) track.readings.shift();

      const [first] = track.readings;
      const seconds = secondsBetween(first.time, time);
      const lagsKnown = first.lag !== null && consumer.lag_bytes !== null;
      consumer.rate = seconds ? (consumer.sent_bytes - first.sent) / seconds : null;
      consumer.gain = seconds && lagsKnown ? (first.lag - consumer.lag_bytes) / seconds : null;
      consumer.stillSeconds = secondsBetween(track.moved, time);
    }
  }
}

function explain(consumer) {
  if (consumer.state === 'parked') return consumer.note ? '' : 'Waits for the relay';
  if (consumer.state === 'starting') return 'Finding its start';
  if (consumer.state === 'caught_up') return '';
  const blocked = consumer.state === 'blocked';
  if (blocked && consumer.rate === 0) return `Has taken no bytes for at least ${duration(consumer.stillSeconds)}`;
  const cause = blocked ? 'Slow client or network' : 'Reading the store';
  // At the tail, lag comes and goes with every commit; that is no trend.
  if (!consumer.gain || consumer.lag_seconds < 2) return cause;
  return consumer.gain > 0
    ? `${cause}; catches up in about ${duration(Math.ceil(consumer.lag_bytes / consumer.gain))}`
    : `${cause}; falls behind by ${rate(-consumer.gain)}`;
}

class ConsumerTable {
  static COLLATOR = new Intl.Collator('en', {numeric: true});
  /** Ascending orders. The relay lists the slowest first, and that settles ties. */
  static ORDERS = {
    lag: (a, b) => b.rank - a.rank,
    name: (a, b) => ConsumerTable.COLLATOR.compare(a.name, b.name),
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
    status.consumers.forEach((consumer, rank) => consumer.rank = rank);
    this.change({status});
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

  search() {
    const words = $('search').value.toLowerCase().split(/\s+/).filter(Boolean);
    return this.status.consumers.filter(c => words.every(word =>
      [c.name, c.user, c.address, c.program, c.server_id, c.uuid, c.file, c.note].join(' ').toLowerCase().includes(word)));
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
    repeat($('rows'), shown, emptyRow, (row, consumer) => fillRow(row, consumer, place));
    const nobody = this.status.consumers.length ? 'No consumer matches.' : `No consumer is connected to ${this.status.relay.address}.`;
    put($('shown'), shown.length ? `${count(first + 1)}–${count(first + shown.length)} of ${count(matching.length)}` : nobody);
    $('previous').disabled = this.page === 0;
    $('next').disabled = this.page === lastPage;
  }
}

function emptyRow() {
  return element('tr', '',
    element('td', '', element('p', 'strong'), element('p')),
    element('td', '', element('span', 'pill')),
    element('td', 'number', element('p', 'strong'), element('p')),
    element('td', 'number', element('p')),
    element('td', '', element('p', 'note'), element('div', 'track', element('div'))),
    element('td', '', element('p', 'note'), element('p', 'note')));
}

function fillRow(row, consumer, place) {
  const [who, state, lag, speed, position, why] = [...row.children].map(cell => cell.children);
  row.className = STATES[consumer.state].tone;
  put(who[0], consumer.name);
  put(who[1], list(consumer.user, `id ${consumer.server_id}`, consumer.by_gtid ? 'GTID' : 'position', consumer.program));
  row.firstChild.title = [
    consumer.name,
    consumer.program,
    `connection ${consumer.connection_id} from ${consumer.address}${consumer.tls ? ', TLS' : ''}`,
    consumer.uuid,
    `sent ${size(consumer.sent_bytes)} since ${dateAndClock(consumer.since)}`,
  ].filter(Boolean).map(visible).join('\n');
  put(state[0], STATES[consumer.state].label);
  put(lag[0], duration(consumer.lag_seconds));
  put(lag[1], consumer.lag_bytes === null ? '' : size(consumer.lag_bytes));
  put(speed[0], consumer.rate === null ? '' : rate(consumer.rate));
  const share = consumer.lag_bytes === null ? null : place(consumer.file, consumer.position, consumer.lag_bytes);
  put(position[0], share === null ? consumer.file : `${consumer.file}:${consumer.position}`);
  position[1].hidden = share === null;
  position[1].firstChild.style.width = `${Math.max(1, share * 100)}%`;
  put(why[0], explain(consumer));
  put(why[1], consumer.note);
}
