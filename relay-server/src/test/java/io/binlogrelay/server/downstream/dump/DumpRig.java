package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.AccessByUser;
import io.binlogrelay.server.audit.RecordedAudit;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.dump.peer.DumpCaller;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.storage.BinlogStore;
import io.netty.buffer.ByteBuf;
import io.netty.channel.embedded.EmbeddedChannel;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Serves a store to libraries that all have one server id and ask for a heartbeat each second. */
public final class DumpRig {
    /** A connection with a dump on it. */
    public record Client(EmbeddedChannel channel, DumpSession session) {
        /** All that has arrived since the last call, one character for each byte. */
        public String received() {
            StringBuilder bytes = new StringBuilder();
            for (int turn = 0; turn < 100; turn++) {
                channel.runPendingTasks();
                for (ByteBuf buffer; (buffer = channel.readOutbound()) != null; buffer.release()) {
                    bytes.append(buffer.toString(StandardCharsets.ISO_8859_1));
                }
            }
            return bytes.toString();
        }

        public String receivedWithin(int seconds) {
            String before = received();
            channel.advanceTimeBy(seconds, TimeUnit.SECONDS);
            return before + received();
        }

        public DumpStatus status() {
            return session.status();
        }
    }

    final RecordedAudit audit = new RecordedAudit();

    /** What the syncer last heard from the source. */
    @Nullable
    SourceEnd sourceEnd;

    private final DumpService dumps;
    private final AccessByUser access = new AccessByUser();
    private final Counters counters = new Counters();
    private long connections;

    public DumpRig(BinlogStore store) {
        this(store, Runnable::run);
    }

    public DumpRig(BinlogStore store, Executor disk) {
        this(store, disk, disk);
    }

    DumpRig(BinlogStore store, InstantSource clock) {
        this(store, Runnable::run, Runnable::run, clock);
    }

    DumpRig(BinlogStore store, Executor disk, Executor filter) {
        this(store, disk, filter, InstantSource.system());
    }

    private DumpRig(BinlogStore store, Executor disk, Executor filter, InstantSource clock) {
        var settings = new DumpService.Settings(
                9001, RelayConfig.MidTransaction.AUTO, Duration.ofMinutes(1), 1 << 20, 1 << 30, 4, clock);
        dumps = new DumpService(
                settings,
                store,
                disk,
                filter,
                filter,
                access,
                () -> sourceEnd,
                () -> true,
                status -> {},
                counters,
                new OperatorLog(clock));
    }

    public Client from(String file, long offset) {
        return ask(++connections, new DumpRequest(0, 7, file, offset, null));
    }

    public Client excluding(GtidSet has) {
        return ask(++connections, new DumpRequest(0, 7, "", Position.FIRST_OFFSET, has));
    }

    /** As a reload does. Until then an account may read everything. */
    void allow(String user, Access now) {
        access.set(user, now);
        dumps.accessChanged();
    }

    long count(Counter counter) {
        return counters.get(counter);
    }

    Client ask(String user, DumpRequest request) {
        return ask(++connections, user, request);
    }

    Client ask(long connectionId, DumpRequest request) {
        return ask(connectionId, "cdc", request);
    }

    private Client ask(long connectionId, String user, DumpRequest request) {
        Map<String, String> variables =
                Map.of("source_binlog_checksum", "CRC32", "source_heartbeat_period", "1000000000");
        var caller = new DumpCaller(
                connectionId,
                user,
                "127.0.0.1:1",
                ConsumerName.UNKNOWN,
                "",
                variables::get,
                Duration.ofMinutes(1),
                audit.client(user),
                Access.EVERYTHING);
        EmbeddedChannel channel = new EmbeddedChannel();
        channel.freezeTime();
        return new Client(channel, dumps.start(channel, caller, request));
    }
}
