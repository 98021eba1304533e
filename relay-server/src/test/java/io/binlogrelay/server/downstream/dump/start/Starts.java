package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.audit.RecordedAudit;
import io.binlogrelay.server.downstream.dump.peer.DumpCaller;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.status.ConsumerName;
import java.time.Duration;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Builds the inputs of the start rules, and words their results for a table. */
final class Starts {
    /** The uuids of the model's servers 1 and 2. */
    static final String A = "11111111-1111-1111-0000-000000000001";

    static final String B = "22222222-2222-2222-0000-000000000002";

    private Starts() {}

    /** A set in which A and B stand for those uuids. */
    static GtidSet gtids(String text) {
        return GtidSet.parse(text.replace("A", A).replace("B", B));
    }

    /** @param kind "replica", "library" or "relay" */
    static DumpPeer peer(String kind, DumpRequest request) {
        Map<String, String> variables = kind.equals("relay") ? Map.of("binlog_relay_mirror", "1") : Map.of();
        String program = kind.equals("replica") ? "mysqld" : "";
        return DumpPeer.of(
                new DumpCaller(
                        1,
                        "user",
                        "127.0.0.1:1",
                        ConsumerName.UNKNOWN,
                        program,
                        variables::get,
                        Duration.ZERO,
                        RecordedAudit.unread(),
                        Access.EVERYTHING),
                request);
    }

    static DumpRequest request(String file, long offset) {
        return new DumpRequest(0, 7, file, offset, null);
    }

    /**
     * Two files with one transaction each. In binlog.000001 its events start at 158 (GTID), 237 (BEGIN), 280
     * (Table_map), 327 and 450 (rows) and 573 (Xid); a Rotate follows from 604 to 648. In binlog.000002 it runs from
     * 198 to 644.
     */
    static ModelLog twoFiles() {
        ModelLog log = new ModelLog(1, new Random(1));
        log.commitRows(100, 100);
        log.rotate().commitRows(100, 100);
        return log;
    }

    /** Server 2, which has logged the old source's two transactions from 158 to 1050, and then one of its own. */
    static ModelLog successorOf(ModelLog old) {
        ModelLog log = new ModelLog(2, new Random(2));
        old.files().forEach(file -> file.transactions().forEach(placed -> log.commit(placed.transaction())));
        log.commitRows(100, 100);
        return log;
    }

    static String describe(@Nullable Refusal refusal) {
        return refusal == null
                ? "none"
                : (refusal.fatal() ? "1236: " : "close: ")
                        + refusal.message().replace(A, "A").replace(B, "B");
    }

    static String describe(StartDecision decision) {
        if (decision instanceof Refusal refusal) {
            return describe(refusal);
        }
        if (decision instanceof StartDecision.Wait wait) {
            return "wait: " + wait.reason().replace(A, "A");
        }
        DumpStart start = (DumpStart) decision;
        DumpStart.Preamble first = start.preamble();
        return "Rotate(" + first.rotateTo() + ") "
                + (EventView.of(first.descriptionEvent()).logPos() == 0 ? "FDE0 " : "FDE ")
                + (first.rewindTo() == null ? "" : "Rotate(" + first.rewindTo() + ") ")
                + first.events().stream()
                        .map(EventView::of)
                        .map(event -> "type" + event.type() + "@" + event.logPos() + " ")
                        .collect(Collectors.joining())
                + "from " + start.offset()
                + (start.skipTo() == 0 ? "" : ", then " + start.skipTo());
    }
}
