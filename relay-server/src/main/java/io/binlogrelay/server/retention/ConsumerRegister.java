package io.binlogrelay.server.retention;

import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.status.ClientEvent;
import io.binlogrelay.server.status.ConsumerHolds;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.GoneConsumers;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.server.status.StandingWarning;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.segment.StoreView;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BinaryOperator;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Knows where consumers stand, connected or not, and keeps that in the data folder across restarts. Any thread may call the
 * public methods, and none of them blocks. The others are for the retention thread.
 */
public final class ConsumerRegister implements ConsumerHolds {
    /** Positions are saved this often even if none has changed. That keeps the saved times of absence roughly right. */
    private static final Duration SAVE_PERIOD = Duration.ofMinutes(1);

    /** A large file is saved less often, so that clients with ever new ids cannot keep the disk busy. */
    private static final long MAX_SAVED_BYTES_PER_SECOND = 64 * 1024;

    private static final int MAX_NAMED_CONSUMERS = 20;

    private final BinlogStore store;
    private final Sessions sessions;
    private final OperatorLog operatorLog;
    private final InstantSource clock;
    private final Disk disk;
    private final Path consumersFile;
    private final Supplier<Duration> grace;
    private final EventExecutor thread;
    private final RecentConsumers recent = new RecentConsumers();

    // The rest belongs to the retention thread.
    private final StandingWarning cannotSave;
    private boolean restored;
    private long savedVersion;
    private Instant savedAt;
    private Instant saveTriedAt = Instant.EPOCH;
    private Duration savePause = Duration.ZERO;

    ConsumerRegister(
            BinlogStore store,
            Sessions sessions,
            OperatorLog operatorLog,
            InstantSource clock,
            Disk disk,
            Path dataDir,
            Supplier<Duration> grace,
            EventExecutor thread) {
        this.store = store;
        this.sessions = sessions;
        this.operatorLog = operatorLog;
        this.clock = clock;
        this.disk = disk;
        this.consumersFile = dataDir.resolve("consumers");
        this.grace = grace;
        this.thread = thread;
        this.cannotSave = new StandingWarning(operatorLog);
        this.savedAt = clock.instant();
    }

    /** Call with each dump's last status. A dump that begins and ends between two passes is otherwise never seen. */
    public void dumpEnded(DumpStatus last) {
        recent.noteEnd(last, clock.instant());
    }

    /** @param connected the sessions as listed just before */
    public GoneConsumers gone(List<SessionStatus> connected) {
        List<LastVisit> absent = absent(connected);
        return GoneReport.of(absent, missed(absent, connected), store.view(), grace.get());
    }

    @Override
    public CompletableFuture<Integer> forget(@Nullable Long serverId, @Nullable String name) {
        return CompletableFuture.supplyAsync(() -> forgetNow(serverId, name), thread);
    }

    private int forgetNow(@Nullable Long serverId, @Nullable String name) {
        restoreOnce();
        List<LastVisit> chosen = absent(sessions.list()).stream()
                .filter(visit -> (serverId == null || serverId.equals(visit.serverId()))
                        && (name == null || visit.isCalled(name)))
                .toList();
        boolean one = serverId != null || name != null;
        if (one && chosen.isEmpty()) {
            throw new IllegalArgumentException(
                    "No consumer with that " + (name == null ? "server id" : "name or uuid")
                            + " is gone. binlog-relay status lists those that are; one that is connected has to be stopped first");
        }
        if (one && chosen.stream().map(LastVisit::whoever).distinct().count() > 1) {
            throw new IllegalArgumentException(
                    "That could mean several consumers. Give one of these, in quotes: " + named(identities(chosen)));
        }
        recent.forget(chosen);
        if (!save(clock.instant())) {
            throw new IllegalStateException(
                    "The relay has forgotten it, but cannot save that, so a restart may bring it back. Its log says why");
        }
        return chosen.size();
    }

    private List<LastVisit> absent(List<SessionStatus> connected) {
        Set<String> present = dumps(connected)
                .map(DumpStatus::identity)
                .filter(Objects::nonNull)
                .collect(Collectors.toSet());
        return recent.visits().stream()
                .filter(visit -> !present.contains(visit.identity()))
                .toList();
    }

    /**
     * The followers that are expected back. A replica that has changed its account has a visit under each. All of them hold files,
     * so that one account cannot free another's, but the replica is missed once at most.
     */
    private static List<LastVisit> missed(List<LastVisit> absent, List<SessionStatus> connected) {
        Map<String, LastVisit> latest = new LinkedHashMap<>();
        absent.stream()
                .filter(visit -> visit.client().follows())
                .forEach(visit -> latest.merge(
                        visit.whoever(), visit, BinaryOperator.maxBy(Comparator.comparing(LastVisit::left))));
        Set<String> present =
                dumps(connected).map(DumpStatus::uuid).filter(Objects::nonNull).collect(Collectors.toSet());
        return latest.values().stream()
                .filter(visit -> !present.contains(visit.uuid()))
                .toList();
    }

    private static Stream<DumpStatus> dumps(List<SessionStatus> connected) {
        return connected.stream().map(SessionStatus::dump).filter(Objects::nonNull);
    }

    /** Call after the connections are closed, and let the thread finish before the store is closed. */
    public void saveAtShutdown() {
        thread.execute(() -> {
            restoreOnce();
            save(clock.instant());
        });
    }

    void saveIfDue(Instant now) {
        boolean due = recent.version() != savedVersion
                || Duration.between(savedAt, now).abs().compareTo(SAVE_PERIOD) >= 0;
        if (due && Duration.between(saveTriedAt, now).abs().compareTo(savePause) >= 0) {
            save(now);
        }
    }

    /** Notes where the connected stand, drops those whose grace has passed, and returns the positions of all the rest. */
    List<ConsumerPosition> positions(String oldestFile, Instant now) {
        List<ConsumerPosition> positions = new ArrayList<>();
        for (SessionStatus session : sessions.list()) {
            DumpStatus dump = session.dump();
            if (dump == null) {
                continue;
            }
            recent.note(dump, now);
            String name = dump.identity() != null
                    ? dump.identity()
                    : session.user() + " at " + session.address().getHostString();
            // A dump that is still finding its start, or waiting for it, may turn out to need any file. Bytes in a
            // caught-up dump's socket are ignored here: they matter only to a consumer that reconnects, and
            // RecentConsumers allows for them.
            positions.add(
                    dump.file().isEmpty()
                            ? new ConsumerPosition(name + " (starting)", oldestFile, 0)
                            : ConsumerPosition.of(name, dump, true));
        }
        List<String> givenUp = identities(recent.forgetSeenBefore(now.minus(grace.get())).stream()
                .filter(visit -> visit.client().follows())
                .toList());
        if (!givenUp.isEmpty()) {
            String line = "consumer_grace has passed, and retention no longer keeps files for " + named(givenUp);
            operatorLog.warn(ClientEvent.FILES_SPARED, line, line);
        }
        positions.addAll(recent.positions());
        return positions;
    }

    private static List<String> identities(List<LastVisit> visits) {
        return visits.stream().map(LastVisit::identity).toList();
    }

    static String named(List<String> consumers) {
        int named = Math.min(consumers.size(), MAX_NAMED_CONSUMERS);
        return String.join("; ", consumers.subList(0, named))
                + (named < consumers.size() ? " and " + (consumers.size() - named) + " more" : "");
    }

    void restoreOnce() {
        if (restored) {
            return;
        }
        restored = true;
        try {
            byte[] saved = disk.readAll(consumersFile);
            if (saved != null) {
                recent.restore(saved, clock.instant());
            }
        } catch (IOException e) {
            StoreView view = store.view();
            if (!view.isEmpty()) {
                recent.noteUnknown(view.active().servedName(), clock.instant());
            }
            operatorLog.warn("Cannot read " + consumersFile + ": " + Reason.of(e)
                    + ". Until consumer_grace has passed, max_age removes nothing that is stored now");
        }
    }

    /** Returns whether it could. */
    private boolean save(Instant now) {
        long version = recent.version();
        try {
            byte[] encoded = recent.encode(now);
            saveTriedAt = now;
            savePause = Duration.ofSeconds(encoded.length / MAX_SAVED_BYTES_PER_SECOND);
            disk.replace(consumersFile, encoded);
            savedVersion = version;
            savedAt = now;
            cannotSave.clear();
            return true;
        } catch (IOException e) {
            cannotSave.raise("Cannot save where consumers stand in " + consumersFile + ": " + Reason.of(e));
            return false;
        }
    }
}
