package io.binlogrelay.server.upstream.source;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Records the GTIDs that a streaming source has executed without logging them, so that a client that lacks them is
 * refused. They come from SET gtid_purged, a clone, or replication with log_replica_updates=OFF. No event shows them,
 * but the source counts them in gtid_purged. Loop only.
 */
final class UnloggedGtids {
    /** A column of SHOW BINLOG EVENTS. */
    private static final int END_LOG_POS = 4;

    /** MySQL's ER_ERROR_WHEN_EXECUTING_COMMAND, with which SHOW BINLOG EVENTS answers an unknown name. */
    private static final int NO_SUCH_FILE = 1220;

    private final BinlogStore store;
    private final SideConnection side;

    UnloggedGtids(BinlogStore store, SideConnection side) {
        this.store = store;
        this.side = side;
    }

    /** Whether this source can gain such GTIDs at any moment, and not only by an admin's statement. */
    static boolean areRoutineAt(Map<String, String> variables) {
        return !"OFF".equals(variables.get("gtid_mode"))
                && "OFF".equals(variables.getOrDefault("log_replica_updates", variables.get("log_slave_updates")));
    }

    /** Asks the stream's server. */
    CompletableFuture<Void> read(SourceConnection connection) {
        return side.then(connection.query("SELECT @@global.gtid_purged"), reply -> {
            try {
                return record(connection, GtidSet.parse(cell(reply, 0)));
            } catch (IllegalArgumentException e) {
                throw SyncFailure.unfit("its gtid_purged makes no sense: " + Reason.of(e));
            }
        });
    }

    /** @param origin the stored generation, as the server on that connection has just described it */
    CompletableFuture<Void> record(SourceConnection connection, Origin origin) {
        return origin.viaRelay()
                ? save((saved, logged) -> saved.withPurgedOf(origin.manifest(), logged))
                : record(connection, origin.manifest().unlogged());
    }

    /**
     * gtid_purged also covers purged files, whose transactions may still be on their way to the relay, or lost to it.
     * So the source is asked, afterwards, for the last stored event. If that is there, no later file had been purged,
     * and the binlog had not been reset. A restart can also make MySQL call GTIDs purged that its files hold, before
     * the relay has noticed that its stream is dead. A restart begins a file, so there must be no later one.
     */
    private CompletableFuture<Void> record(SourceConnection connection, GtidSet purged) {
        StoreView view = store.view();
        GtidSet unseen = purged.minus(view.executed());
        FileIndex index = view.active().activeIndex();
        if (unseen.isEmpty() || index == null) {
            return CompletableFuture.completedFuture(null);
        }
        String active = view.active().name();
        FileName name = requireNonNull(FileName.parse(active));
        return side.then(
                firstEvent(connection, name.withNumber(name.number() + 1), Position.FIRST_OFFSET),
                next -> side.then(firstEvent(connection, active, index.ending().lastEventStart()), last -> {
                    boolean isThere = cell(last, END_LOG_POS).equals(Long.toString(index.end() % Position.WRAP));
                    boolean isNewest = next instanceof Reply.Failed failed
                            && failed.error().code() == NO_SUCH_FILE;
                    return isThere && isNewest
                            ? save((saved, logged) -> saved.withPurged(unseen, null))
                            : CompletableFuture.completedFuture(null);
                }));
    }

    private static CompletableFuture<Reply> firstEvent(SourceConnection connection, String file, long offset) {
        return connection.query("SHOW BINLOG EVENTS IN '%s' FROM %d LIMIT 1"
                .formatted(file.replace("\\", "\\\\").replace("'", "''"), offset));
    }

    /** @param change gets the saved manifest, and the GTIDs that the origin had logged by the store's end */
    private CompletableFuture<Void> save(BiFunction<Manifest, GtidSet, Manifest> change) {
        return side.runOnWriter(() -> {
            Segment active = store.view().active();
            Generation current = active.generation();
            GtidSet logged = requireNonNull(active.activeIndex()).logged();
            store.writer().saveSource(change.apply(current.manifest(), logged), current.variables());
        });
    }

    /** Of the first row; empty if there is none, as after an error. */
    private static String cell(Reply reply, int column) {
        List<@Nullable String> row = Reply.firstRow(reply);
        return column < row.size() ? Objects.requireNonNullElse(row.get(column), "") : "";
    }
}
