package io.binlogrelay.server.retention;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonParseException;
import io.binlogrelay.protocol.packet.LosslessUtf8;
import io.binlogrelay.server.status.DumpStatus;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where each consumer with a stable identity last stood. Thread-safe; nothing else is called under its lock.
 *
 * <p>The saved form holds how long each consumer had been away, not the time at which it left. So consumer_grace does
 * not run out while the relay is down and nobody can come back.
 */
final class RecentConsumers {
    /** An entry holds about 400 bytes, so with a small heap this keeps them to a sixteenth of it. */
    static final int MAX_CONSUMERS =
            (int) Math.min(100_000, Runtime.getRuntime().maxMemory() / 16 / 400);

    /**
     * How long a caught-up dump must stay in one file before the earlier files count as received. "Caught up" only says
     * that the socket took the bytes, and a dead peer's socket does so until TCP gives up, after 15 minutes. Without
     * any limit, a quiet source's last megabytes would be kept, and they may span months.
     */
    static final Duration DELIVERY_TIME = Duration.ofHours(1);

    private static final Gson JSON = new GsonBuilder()
            .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
            .disableHtmlEscaping()
            .create();

    /**
     * @param sessionId 0 for a consumer that was restored from the saved form
     * @param entered when that session was first seen in the position's file
     */
    private record LastSeen(ConsumerPosition position, long sessionId, Instant entered, Instant seen) {}

    private record Saved(
            @Nullable String identity, @Nullable String file, long reachBackBytes, long awaySeconds) {}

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
                    && before.position().file().equals(dump.file());
            Instant entered = before != null && stayed ? before.entered() : now;
            boolean delivered = !now.isBefore(entered.plus(DELIVERY_TIME));
            put(identity, new LastSeen(ConsumerPosition.of(identity, dump, delivered), dump.sessionId(), entered, now));
        } else if (before != null) {
            put(identity, new LastSeen(before.position(), before.sessionId(), before.entered(), now));
        }
    }

    /** For when the saved positions are unreadable: adds a made-up consumer that needs that file and all before it. */
    synchronized void noteUnknown(String newestFile, Instant now) {
        String name = "any consumer of an earlier run";
        put(name, new LastSeen(new ConsumerPosition(name, newestFile, Long.MAX_VALUE), 0, now, now));
    }

    synchronized void forgetSeenBefore(Instant limit) {
        if (consumers.values().removeIf(last -> last.seen().isBefore(limit))) {
            version++;
        }
    }

    synchronized List<ConsumerPosition> positions() {
        return consumers.values().stream().map(LastSeen::position).toList();
    }

    /** Rises whenever a consumer comes, goes or moves to another file. */
    synchronized long version() {
        return version;
    }

    byte[] encode(Instant now) {
        List<LastSeen> all;
        synchronized (this) {
            all = List.copyOf(consumers.values());
        }
        List<Saved> saved = all.stream()
                .map(last -> new Saved(
                        last.position().consumer(),
                        last.position().file(),
                        last.position().reachBackBytes(),
                        Math.max(0, Duration.between(last.seen(), now).toSeconds())))
                .toList();
        return LosslessUtf8.encode(JSON.toJson(saved));
    }

    /** Adds what {@link #encode} wrote, except for consumers that have been seen since. */
    synchronized void restore(byte[] encoded, Instant now) throws IOException {
        Saved[] all;
        try {
            all = JSON.fromJson(LosslessUtf8.decode(encoded), Saved[].class);
        } catch (JsonParseException e) {
            throw new IOException("it is not the JSON that the relay writes", e);
        }
        if (all == null) {
            throw new IOException("it is empty");
        }
        for (Saved saved : all) {
            if (saved == null
                    || saved.identity() == null
                    || saved.file() == null
                    || saved.awaySeconds() < 0
                    || saved.awaySeconds() > now.getEpochSecond()) {
                throw new IOException("it holds a damaged entry");
            }
            if (!consumers.containsKey(saved.identity())) {
                ConsumerPosition position =
                        new ConsumerPosition(saved.identity(), saved.file(), saved.reachBackBytes());
                put(saved.identity(), new LastSeen(position, 0, now, now.minusSeconds(saved.awaySeconds())));
            }
        }
    }

    private void put(String identity, LastSeen last) {
        LastSeen before = consumers.remove(identity);
        consumers.put(identity, last);
        if (before == null || !before.position().file().equals(last.position().file())) {
            version++;
        }
        if (consumers.size() > MAX_CONSUMERS) {
            consumers.remove(consumers.keySet().iterator().next());
        }
    }
}
