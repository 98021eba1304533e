package io.binlogrelay.server.retention;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonParseException;
import io.binlogrelay.protocol.packet.LosslessUtf8;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.DumpStatus;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Where each consumer with a stable identity last stood. Thread-safe; nothing else is called under its lock. */
final class RecentConsumers {
    /** An entry holds about 800 bytes, so with a small heap this keeps them to a sixteenth of it. */
    static final int MAX_CONSUMERS =
            (int) Math.min(100_000, Runtime.getRuntime().maxMemory() / 16 / 800);

    /**
     * How long a caught-up dump must stay in one file before the earlier files count as received. "Caught up" only says
     * that the socket took the bytes, and a dead peer's socket does so until TCP gives up, after 15 minutes. Without
     * any limit, a quiet source's last megabytes would be kept, and they may span months.
     */
    static final Duration DELIVERY_TIME = Duration.ofHours(1);

    /** Stands for those of a file that could not be read. Replicas may be among them, so it is listed as gone. */
    static final DumpStatus.Client ANY_EARLIER =
            new DumpStatus.Client(new ConsumerName("any consumer of an earlier run", 0), "", "", true);

    private static final Gson JSON = new GsonBuilder()
            .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
            .disableHtmlEscaping()
            .create();

    /**
     * @param sessionId 0 for a consumer that was restored from the saved form
     * @param entered when that session was first seen in the visit's file
     */
    private record LastSeen(LastVisit visit, long sessionId, Instant entered) {
        String file() {
            return visit.position().file();
        }
    }

    /** The consumer that has been away longest comes first. */
    private final Map<String, LastSeen> consumers = new LinkedHashMap<>();

    private long version;

    /**
     * Notes the dump's position. A dump that has not found its start yet only renews its consumer's earlier position.
     */
    synchronized void note(DumpStatus dump, Instant now) {
        String identity = dump.identity();
        LastSeen before = identity == null ? null : consumers.get(identity);
        // When a consumer reconnects, its old dump may report its end after the new dump has begun.
        if (identity == null || (before != null && before.sessionId() > dump.sessionId())) {
            return;
        }
        if (!dump.file().isEmpty()) {
            boolean stayed = before != null
                    && before.sessionId() == dump.sessionId()
                    && before.file().equals(dump.file());
            Instant entered = before != null && stayed ? before.entered() : now;
            boolean delivered = !now.isBefore(entered.plus(DELIVERY_TIME));
            LastVisit visit = new LastVisit(
                    ConsumerPosition.of(identity, dump, delivered),
                    dump.position(),
                    dump.client(),
                    dump.serverId(),
                    dump.uuid(),
                    now,
                    now);
            put(new LastSeen(visit, dump.sessionId(), entered));
        } else if (before != null) {
            put(new LastSeen(before.visit().renewed(now), before.sessionId(), before.entered()));
        }
    }

    /** As {@link #note}, for a dump's last status. Where a follower has left off is worth saving at once. */
    synchronized void noteEnd(DumpStatus last, Instant now) {
        note(last, now);
        if (last.client().follows()) {
            version++;
        }
    }

    /** For when the saved positions are unreadable: adds a made-up consumer that needs that file and all before it. */
    synchronized void noteUnknown(String newestFile, Instant now) {
        ConsumerPosition all = new ConsumerPosition(ANY_EARLIER.name().host(), newestFile, Long.MAX_VALUE);
        put(new LastSeen(new LastVisit(all, null, ANY_EARLIER, null, null, now, now), 0, now));
    }

    /** Returns those that it forgot. */
    synchronized List<LastVisit> forgetSeenBefore(Instant limit) {
        List<LastVisit> expired = consumers.values().stream()
                .map(LastSeen::visit)
                .filter(visit -> visit.seen().isBefore(limit))
                .toList();
        forget(expired);
        return expired;
    }

    /** Keeps a consumer that has been seen again since that visit. */
    synchronized void forget(List<LastVisit> visits) {
        for (LastVisit visit : visits) {
            LastSeen last = consumers.get(visit.identity());
            if (last != null && last.visit().equals(visit)) {
                consumers.remove(visit.identity());
                version++;
            }
        }
    }

    /** Of connected consumers too. The one that has been away longest comes first. */
    synchronized List<LastVisit> visits() {
        return consumers.values().stream().map(LastSeen::visit).toList();
    }

    List<ConsumerPosition> positions() {
        return visits().stream().map(LastVisit::position).toList();
    }

    /** Rises whenever a consumer comes, goes or moves to another file. */
    synchronized long version() {
        return version;
    }

    byte[] encode(Instant now) {
        return LosslessUtf8.encode(JSON.toJson(
                visits().stream().map(visit -> SavedVisit.of(visit, now)).toList()));
    }

    /** Adds what {@link #encode} wrote, except for consumers that have been seen since. */
    synchronized void restore(byte[] encoded, Instant now) throws IOException {
        SavedVisit[] all;
        try {
            all = JSON.fromJson(LosslessUtf8.decode(encoded), SavedVisit[].class);
        } catch (JsonParseException e) {
            throw new IOException("it is not the JSON that the relay writes", e);
        }
        if (all == null) {
            throw new IOException("it is empty");
        }
        for (SavedVisit saved : all) {
            LastVisit visit = saved == null ? null : saved.restored(now);
            if (visit == null) {
                throw new IOException("it holds a damaged entry");
            }
            if (!consumers.containsKey(visit.identity())) {
                put(new LastSeen(visit, 0, now));
            }
        }
    }

    private void put(LastSeen last) {
        LastSeen before = consumers.remove(last.visit().identity());
        consumers.put(last.visit().identity(), last);
        if (before == null || !before.file().equals(last.file())) {
            version++;
        }
        if (consumers.size() > MAX_CONSUMERS) {
            consumers.remove(consumers.keySet().iterator().next());
        }
    }
}
