package io.binlogrelay.it.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import com.alibaba.otter.canal.common.AbstractCanalLifeCycle;
import com.alibaba.otter.canal.parse.inbound.mysql.MysqlEventParser;
import com.alibaba.otter.canal.parse.index.MemoryLogPositionManager;
import com.alibaba.otter.canal.parse.support.AuthenticationInfo;
import com.alibaba.otter.canal.protocol.CanalEntry;
import com.alibaba.otter.canal.protocol.position.EntryPosition;
import com.alibaba.otter.canal.sink.CanalEventSink;
import com.google.protobuf.InvalidProtocolBufferException;
import io.binlogrelay.it.fixture.MysqlVersion;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Canal's parser, which reads table definitions through the relay in the middle of its stream. */
class CanalIT extends CdcSetup {
    private static final long HOUR = 3600;
    private static final long FIRST_ROW_TIME = Instant.now().getEpochSecond() + HOUR;

    /** Row n is written n hours after row 0. The files hold rows 0-1, 2-3 and 4-5. */
    @BeforeAll
    void start() {
        useSource(lab.source(MysqlVersion.V8_0), Accounts.READER_GRANTS);
        source.exec("CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY)");
        for (int id = 0; id < 6; id++) {
            source.exec(
                    "SET timestamp = " + (FIRST_ROW_TIME + id * HOUR), "INSERT INTO shop.items VALUES (" + id + ")");
            if (id % 2 == 1) {
                source.rotate();
            }
        }
        relay = Accounts.withPassThrough(lab.relay(source)).start();
        relay.awaitCaughtUp(source);
        relay.exec("PURGE BINARY LOGS TO 'binlog.000002'");
        source.exec("PURGE BINARY LOGS TO 'binlog.000004'");
    }

    @Test
    void startsAtATimeThatOnlyTheRelayStillHas() throws Exception {
        try (Canal canal = new Canal(new EntryPosition((FIRST_ROW_TIME + 2 * HOUR + 60) * 1000))) {
            lab.await("row 5", () -> canal.rows.contains("id=5"));

            assertThat(canal.rows).startsWith("id=3", "id=4", "id=5");
        }
    }

    @Test
    void startsAtTheHeadAndFollowsAChangedTable() throws Exception {
        try (Canal canal = new Canal(null)) {
            lab.await(
                    "Canal's dump",
                    () -> relay.sql().rows("SHOW PROCESSLIST").stream()
                            .anyMatch(row -> row.get("Command").equals("Binlog Dump")));
            source.exec("CREATE TABLE shop.late (id INT)", "INSERT INTO shop.late VALUES (6)");
            lab.await("row 6", () -> !canal.rows.isEmpty());
            source.exec("ALTER TABLE shop.late ADD name TEXT", "INSERT INTO shop.late VALUES (7, 'Käse')");
            lab.await("row 7", () -> canal.rows.size() >= 2);

            assertThat(canal.rows).containsExactly("id=6", "id=7 name=Käse");
        }
    }

    private final class Canal extends AbstractCanalLifeCycle
            implements CanalEventSink<List<CanalEntry.Entry>>, AutoCloseable {
        final List<String> rows = new CopyOnWriteArrayList<>();
        private final MysqlEventParser parser = new MysqlEventParser();

        @SuppressWarnings("unchecked") // The parser extends a raw type.
        Canal(EntryPosition start) {
            parser.setDestination("test");
            parser.setSlaveId(1234);
            parser.setMasterInfo(new AuthenticationInfo(
                    new InetSocketAddress("127.0.0.1", relay.port()), Accounts.CDC.user(), Accounts.CDC.password()));
            parser.setMasterPosition(start);
            parser.setLogPositionManager(new MemoryLogPositionManager() {
                {
                    start();
                }
            });
            parser.setParallel(false);
            parser.setEventSink(this);
            parser.start();
        }

        @Override
        public boolean sink(List<CanalEntry.Entry> entries, InetSocketAddress from, String destination) {
            entries.stream()
                    .filter(entry -> entry.getEntryType() == CanalEntry.EntryType.ROWDATA)
                    .flatMap(entry -> rowsOf(entry).stream())
                    .forEach(row -> rows.add(row.getAfterColumnsList().stream()
                            .map(column -> column.getName() + "=" + column.getValue())
                            .collect(Collectors.joining(" "))));
            return true;
        }

        @Override
        public void interrupt() {}

        @Override
        public void close() {
            parser.stop();
            lab.await(
                    "Canal's connections to end",
                    () -> relay.sql().rows("SHOW PROCESSLIST").stream()
                            .noneMatch(row -> row.get("User").equals("cdc")));
        }

        private static List<CanalEntry.RowData> rowsOf(CanalEntry.Entry entry) {
            try {
                return CanalEntry.RowChange.parseFrom(entry.getStoreValue()).getRowDatasList();
            } catch (InvalidProtocolBufferException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
