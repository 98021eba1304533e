// The archive: its notices, its state, and its part of the stored range.

const ARCHIVE_TONES = {shipping: 'good', standby: 'good', reading: 'good', following: 'good', retrying: 'warn', halted: 'bad'};

const followsArchive = ({syncer, archive}) => syncer.source === archive?.url;
const fileRange = range => range.file_count === 1 ? range.first : `${range.first} to ${range.last}`;
const outlook = range => range.lost ? 'the source cannot supply it again' : 'to be fetched again';

function archiveNotices({syncer, archive}) {
  if (!archive) return [];
  const {state, reason, gaps, damaged} = archive;
  const notices = [];
  // The notice on the source may have said it already.
  if ((state === 'halted' || state === 'retrying') && !(reason && reason === syncer.reason)) {
    const what = state === 'halted' ? 'The archive has halted' : 'The archive is trying again';
    notices.push([ARCHIVE_TONES[state], `${what}${reason && ': '}${sentence(reason)}.`]);
  }
  const further = faults => faults.range_count > 1 ? `, and ${plural(faults.range_count - 1, 'later range')}` : '';
  if (gaps.file_count) {
    const [first] = gaps.ranges;
    notices.push(['bad', `${plural(gaps.file_count, 'file')} neither on the disk nor in the archive: `
      + `${fileRange(first)} (${outlook(first)})${further(gaps)}.`]);
  }
  if (damaged.file_count) {
    const [first] = damaged.ranges;
    notices.push(['bad', `${plural(damaged.file_count, 'damaged file')} in the archive: `
      + `${fileRange(first)} (${first.damage}; ${outlook(first)})${further(damaged)}.`]);
  }
  return notices;
}

function showArchive(status) {
  const {archive, store, time} = status;
  $('archive').hidden = $('legend').hidden = !archive;
  if (!archive) return;
  const {oldest, end, gaps, damaged} = archive;
  put($('archive-state'), archive.state, `pill ${ARCHIVE_TONES[archive.state] ?? 'busy'}`);
  put($('archive-url'), archive.url);
  put($('archive-detail'), list(
    `${archive.state} for ${age(archive.since, time)}`,
    !['halted', 'retrying'].includes(archive.state) && archive.reason,
    end && `up to ${end.file}:${end.position}`,
    `cache ${size(archive.cache_bytes)}`));
  if (oldest && archive.file_count) {
    put($('range-start'), list(oldest.file, oldest.time && `from ${dateAndClock(oldest.time)}`));
  } else if (gaps.file_count) {
    put($('range-start'), gaps.ranges[0].first);
  }
  const entries = [
    ['archived', 'Only in the archive', amount(archive.file_count, archive.size_bytes)],
    ['local', 'On the disk', amount(store.files.length, store.size_bytes)],
    !followsArchive(status) &&
      ['unshipped', 'Not archived yet', archive.lag_bytes ? list(size(archive.lag_bytes), duration(archive.lag_seconds)) : 'nothing'],
    gaps.file_count && ['gap', 'Gaps', `${plural(gaps.file_count, 'file')} in ${plural(gaps.range_count, 'range')}`],
    damaged.file_count && ['damaged', 'Damaged', plural(damaged.file_count, 'file')],
  ].filter(Boolean);
  repeat($('legend'), entries, () => element('li', '', element('b'), element('span', 'soft')), (node, [kind, name, figures]) => {
    node.className = kind;
    put(node.firstChild, name);
    put(node.lastChild, figures);
  });
}

/**
 * The files before the local ones, and the share of the picture that they get. They may be 10,000 times the local ones
 * or a sliver of them, so each part has a scale of its own.
 */
function olderPart({store, archive}) {
  if (!archive || archive.file_count + archive.gaps.file_count === 0) return {bytes: 0, share: 0};
  const bytes = archive.size_bytes + archive.gaps.size_bytes;
  return {bytes, share: Math.min(.5, Math.max(.3, bytes / Math.max(1, bytes + store.size_bytes)))};
}

function drawOlderPart(svg, {gaps, damaged, file_count}, older, width, bar) {
  const length = Math.max(0, older.share * width - 5);
  shape(svg, 'rect', {class: file_count ? 'archived' : 'gap', x: 0, width: length, ...bar, rx: 3});
  for (const [kind, faults] of [['damaged', damaged], ['gap', gaps]]) {
    for (const range of faults.ranges) {
      const drawn = Math.max(5, range.size_bytes / Math.max(1, older.bytes) * length);
      const x = Math.min(range.offset_bytes / Math.max(1, older.bytes) * length, length - drawn);
      shape(svg, 'rect', {class: kind, x, width: drawn, ...bar});
    }
  }
  const caption = (x, room, ...texts) =>
    shape(svg, 'text', {x, y: bar.y + bar.height + 13}, texts.find(text => text.length * 5.8 < room) ?? '');
  caption(0, length, 'archive, at a scale of its own', 'archive, own scale', 'archive');
  caption(older.share * width, width, 'disk');
}

/** A band over the local files, from the archive's end on. A few bytes must show too. */
function drawUnshipped(svg, {end, lag_bytes}, older, place, width, bar) {
  if (!lag_bytes) return;
  const x = Math.min(((end && place(end.file, end.position)) ?? older.share) * width, width - 5);
  shape(svg, 'rect', {class: 'unshipped', x, width: width - x, y: bar.y + bar.height - 4, height: 6});
}
