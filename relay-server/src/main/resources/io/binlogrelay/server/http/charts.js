// The plots of the last minutes, and the picture of the stored range.

function shape(parent, tag, attributes, text) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) put(node, text);
  return parent.appendChild(node);
}

/** Each scale finds a top for the axis whose half is a round number too. */
const BYTE_RATES = {format: rate, top: max => 2 ** Math.ceil(Math.log2(Math.max(max, 1024)))};
const SECONDS = {
  format: duration,
  top: max => [2, 4, 10, 20, 40, 60, 120, 240, 600, 1200, 3600, 7200, 21600, 43200, 86400].find(top => top >= max)
    ?? Math.ceil(max / 172800) * 172800,
};

class Plot {
  static LEFT = 56;
  static TOP = 8;
  static BOTTOM = 18;
  points = [];
  pointerX = null;

  constructor(id, field, scale, tone) {
    Object.assign(this, {svg: $(id), field, scale});
    this.svg.classList.add(tone);
    this.svg.onpointermove = this.svg.onpointerdown = event => this.point(event.clientX - this.svg.getBoundingClientRect().left);
    // A finger leaves as soon as it is lifted, and its reading should stay.
    this.svg.onpointerleave = event => event.pointerType === 'mouse' && this.point(null);
    this.svg.onblur = () => this.point(null);
    this.svg.onkeydown = ({key}) => {
      const step = {ArrowLeft: -4, ArrowRight: 4}[key];
      const right = this.svg.clientWidth;
      if (step) this.point(Math.min(right, Math.max(Plot.LEFT, (this.pointerX ?? right) + step)));
    };
  }

  show(history) {
    this.points = history.map(sample => ({time: Date.parse(sample.time), value: sample[this.field]}));
    this.draw();
  }

  point(x) {
    this.pointerX = x;
    this.draw();
  }

  draw() {
    const {svg, points, scale} = this;
    const width = svg.clientWidth;
    const floor = svg.clientHeight - Plot.BOTTOM;
    const end = points.at(-1)?.time ?? 0;
    const span = Math.max(60_000, end - (points[0]?.time ?? 0));
    const top = scale.top(Math.max(0, ...points.map(point => point.value)));
    const x = point => width - (end - point.time) / span * (width - Plot.LEFT);
    const y = value => floor - value / top * (floor - Plot.TOP);

    svg.replaceChildren();
    for (const value of [0, top / 2, top]) {
      shape(svg, 'line', {class: 'grid', x1: Plot.LEFT, x2: width, y1: y(value), y2: y(value)});
      shape(svg, 'text', {x: Plot.LEFT - 6, y: y(value) + 3.5, 'text-anchor': 'end'}, value ? scale.format(value) : '0');
    }
    shape(svg, 'text', {x: Plot.LEFT, y: floor + 16}, `${duration(Math.round(span / 10_000) * 10)} ago`);
    shape(svg, 'text', {x: width, y: floor + 16, 'text-anchor': 'end'}, 'now');
    for (const run of knownRuns(points)) {
      const line = 'M' + run.map(point => `${x(point)},${y(point.value)}`).join('L') + 'h0';
      shape(svg, 'path', {class: 'area', d: `${line}V${floor}H${x(run[0])}Z`});
      shape(svg, 'path', {class: 'curve', d: line});
    }

    const pointed = this.pointerX === null ? undefined : points.find(point => x(point) >= this.pointerX);
    const chosen = pointed ?? points.at(-1);
    if (pointed) shape(svg, 'line', {class: 'pointer', x1: x(pointed), x2: x(pointed), y1: Plot.TOP, y2: floor});
    if (chosen && chosen.value !== null) shape(svg, 'circle', {class: 'mark', cx: x(chosen), cy: y(chosen.value), r: 3});
    put(svg.parentNode.querySelector('output'), list(pointed && clock(pointed.time), scale.format(chosen?.value ?? null)));
  }
}

/** An unknown value is a gap in the line, not a dip to 0. */
function knownRuns(points) {
  const runs = [[]];
  for (const point of points) {
    if (point.value === null) runs.push([]);
    else runs.at(-1).push(point);
  }
  return runs.filter(run => run.length > 0);
}

/**
 * Gives a function from a file and an offset to its place in the picture, 0 to 1; null if it is not stored. Only the
 * local files are listed, so a place before them is found by its distance from the store's end.
 */
function placesIn(status) {
  const {store} = status;
  const older = olderPart(status);
  const starts = new Map();
  let total = 0;
  for (const file of store.files) {
    starts.set(file.name, total);
    total += file.size_bytes;
  }
  return (file, offset, lagBytes = null) => {
    if (starts.has(file)) return older.share + (1 - older.share) * Math.min(1, (starts.get(file) + offset) / Math.max(1, total));
    if (!older.share || lagBytes === null) return null;
    return older.share * Math.min(1, Math.max(0, 1 - (lagBytes - total) / Math.max(1, older.bytes)));
  };
}

function drawRange(status, consumers) {
  const {store, archive} = status;
  const svg = $('range');
  const place = placesIn(status);
  const older = olderPart(status);
  const width = svg.clientWidth;
  const bar = {y: 56, height: 22};
  svg.replaceChildren();
  svg.classList.toggle('split', older.share > 0);
  shape(svg, 'rect', {class: 'file idle', x: older.share * width, width: (1 - older.share) * width, ...bar, rx: 3, opacity: .5});
  drawFiles(svg, store.files, place, width, bar);
  if (older.share) drawOlderPart(svg, archive, older, width, bar);
  if (archive && !followsArchive(status)) drawUnshipped(svg, archive, older, place, width, bar);
  drawPins(svg, consumers, place, width, bar.y);
}

function drawFiles(svg, files, place, width, bar) {
  // Damaged files last, so that thin neighbours do not cover them.
  for (const file of [...files.filter(each => !each.damage), ...files.filter(each => each.damage)]) {
    const x = place(file.name, 0) * width;
    const length = place(file.name, file.size_bytes) * width - x;
    const tone = file.damage ? 'bad' : file.generation % 2 ? 'busy' : 'wait';
    const drawn = file.damage ? Math.max(3, length) : length > 6 ? length - 2 : length;
    shape(svg, 'rect', {class: `file ${tone}`, x, width: drawn, ...bar, rx: length > 6 ? 3 : 0});
    const label = [file.name, file.name.split('.').at(-1)].find(text => text.length * 6.5 + 12 < length);
    if (label && !file.damage) shape(svg, 'text', {class: 'name', x: x + 7, y: bar.y + 15}, label);
  }
}

/** Consumers that stand close together share a pin, in the colour of the most worrying. The caught-up and the gone have their own. */
function drawPins(svg, consumers, place, width, floor) {
  const slotWidth = 26;
  const slots = new Map();
  for (const consumer of consumers) {
    const share = consumer.lag_bytes === null ? null : place(consumer.file, consumer.position, consumer.lag_bytes);
    if (share === null) continue;
    const near = consumer.lag_bytes === 0 ? 'end' : Math.floor((1 - share) * width / slotWidth);
    const slot = `${near} ${consumer.state === 'gone'}`;
    if (!slots.has(slot)) slots.set(slot, {x: share * width, members: []});
    slots.get(slot).members.push(consumer);
  }
  const pins = [...slots.values()].sort((a, b) => a.x - b.x);
  pins.forEach(({x, members}, i) => {
    const worst = members.reduce((a, b) => worry(b) > worry(a) ? b : a);
    const y = floor - (worst.state === 'gone' ? 6 : 18) - Math.min(18, 7 * Math.log10(members.length));
    const pin = shape(svg, 'g', {class: `pin ${STATES[worst.state].tone}`});
    shape(pin, 'path', {class: 'curve', d: `M${x},${floor}V${y}`});
    shape(pin, 'circle', {class: 'mark', cx: x, cy: y, r: 4.5});
    if (members.length > 1) shape(pin, 'text', {class: 'count', x, y: y - 8, 'text-anchor': 'middle'}, count(members.length));
    const name = members[0].display_name;
    const room = x - (pins[i - 1]?.x ?? -20) - 30;
    if (members.length === 1 && name.length * 6.5 < room) shape(pin, 'text', {x: x - 9, y: y + 3.5, 'text-anchor': 'end'}, name);
  });
}
