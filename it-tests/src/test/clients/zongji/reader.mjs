// Arguments: port, user, password, server id, file, position. Prints each row event after the word RECORD, until it is killed.
import ZongJi from '@vlasky/zongji';

const [port, user, password, serverId, filename, position] = process.argv.slice(2);
const zongji = new ZongJi({
  host: '127.0.0.1',
  port: Number(port),
  user,
  password,
  allowPublicKeyRetrieval: true,
  dateStrings: true,
});

zongji.on('error', error => {
  console.error(error);
  process.exit(1);
});
zongji.on('binlog', event => {
  if (event.rows) {
    const record = {type: event.getTypeName(), end: event.nextPosition, rows: event.rows};
    console.log('RECORD', JSON.stringify(record));
  }
});
zongji.start({
  serverId: Number(serverId),
  filename,
  position: Number(position),
  includeEvents: ['rotate', 'tablemap', 'writerows', 'updaterows', 'deleterows'],
});
