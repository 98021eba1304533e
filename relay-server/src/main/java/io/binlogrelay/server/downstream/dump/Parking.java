package io.binlogrelay.server.downstream.dump;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.start.AheadOfRelay;
import io.binlogrelay.server.downstream.dump.start.GtidStart;
import io.binlogrelay.server.downstream.dump.start.Refusal;
import io.binlogrelay.server.downstream.dump.start.StartDecision;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A session's wait for what the store lacks: bytes still to come, a damaged file's repair, or the archive. Event loop only. */
final class Parking {
    private static final long SLOW_SEARCH_NANOS = TimeUnit.SECONDS.toNanos(2);

    private static final long ARCHIVE_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final DumpPeer peer;
    private final DumpReads reads;
    private final Supplier<@Nullable SourceEnd> sourceEnd;
    private final BooleanSupplier settingsAreCurrent;
    private final Duration timeout;
    private final long requestedNanos;

    /** Noted at the request, since the store no longer shows it once the next file has begun. */
    private final boolean followedStoredEnd;

    /** Of the latest wait; null before the first. */
    private @Nullable String reason;

    private @Nullable Segment awaitedRepair;

    /** When the archive first failed this session; null if it has moved on since. */
    private @Nullable Long archiveFailedNanos;

    private long archiveRetryNanos;

    /** The place that a Rotate has told the client it stands at; null until the first heartbeat. */
    private @Nullable Position announced;

    Parking(
            DumpPeer peer,
            DumpReads reads,
            Supplier<@Nullable SourceEnd> sourceEnd,
            BooleanSupplier settingsAreCurrent,
            Duration timeout,
            long requestedNanos) {
        this.peer = peer;
        this.reads = reads;
        this.sourceEnd = sourceEnd;
        this.settingsAreCurrent = settingsAreCurrent;
        this.timeout = timeout;
        this.requestedNanos = requestedNanos;
        this.followedStoredEnd = AheadOfRelay.followsStoredEnd(peer.request(), reads.view());
    }

    boolean hasWaited() {
        return reason != null;
    }

    void begin(String why) {
        reason = why;
    }

    /** A client whose start takes long to find needs heartbeats too, or it would time out and ask again. */
    boolean isSearchSlow(long now) {
        return now - requestedNanos > SLOW_SEARCH_NANOS;
    }

    /** Null unless the request is by GTID and the saved gtid_mode is not ON. Only a current one is cause to refuse. */
    @Nullable
    StartDecision ifGtidsOff() {
        // Asked first: the settings may be saved, and so become current, between the two.
        boolean isCurrent = peer.request().gtids() != null && settingsAreCurrent.getAsBoolean();
        Refusal refusal =
                GtidStart.refusalIfGtidsOff(peer.request(), reads.view().current());
        return refusal == null || isCurrent
                ? refusal
                : new StartDecision.Wait("the source's gtid_mode was not ON, and the relay has yet to read it again");
    }

    void awaitRepairOf(String file) {
        awaitedRepair = reads.view().find(file);
    }

    void awaitArchive(long now) {
        archiveFailedNanos = archiveFailedNanos != null ? archiveFailedNanos : Long.valueOf(now);
        archiveRetryNanos = now + ARCHIVE_PAUSE_NANOS;
    }

    void progressed() {
        archiveFailedNanos = null;
    }

    /** @throws RefusedException if the archive has failed for too long, however often it was tried in between */
    void checkArchiveWait(long now) {
        if (archiveFailedNanos != null) {
            checkTimeout(now - archiveFailedNanos);
        }
    }

    /**
     * Turns a search's refusal into a wait, if the view that it searched may lack files that the client needs.
     *
     * @param mayHaveEarlierFiles whether the archive had yet to be read when that view was taken
     */
    StartDecision unlessPremature(StartDecision decision, StoreView searched, boolean mayHaveEarlierFiles) {
        if (!(decision instanceof Refusal)) {
            return decision;
        }
        if (mayHaveEarlierFiles && mayNeedEarlierFiles(searched)) {
            return new StartDecision.Wait("the archive may have what it needs, and has not been read yet");
        }
        // A repair that has ended during the search may have brought files to light.
        return reads.view().damaged().equals(searched.damaged())
                ? decision
                : new StartDecision.Wait("the damaged files have changed during the search");
    }

    /**
     * For a session that has not started.
     *
     * @throws RefusedException if waiting cannot help, or has lasted too long
     */
    boolean mayLookForStart(long now) {
        SourceEnd source = sourceEnd.get();
        if (source != null && source.asOfNanos() - requestedNanos > 0 && !followedStoredEnd) {
            // Judged before the store is searched again. A source that lacked the place may by now have written other
            // transactions up to it, and the request would then be served from the wrong bytes.
            Refusal refusal = AheadOfRelay.refusalIfAheadOfSource(peer.request(), reads.view(), source);
            if (refusal != null) {
                throw new RefusedException(refusal);
            }
        }
        return mayGoOn(now, requestedNanos);
    }

    /** @throws RefusedException if waiting cannot help, or has lasted too long */
    boolean mayGoOn(long now, long waitingSinceNanos) {
        checkTimeout(now - waitingSinceNanos);
        checkArchiveWait(now);
        if (archiveFailedNanos != null && now - archiveRetryNanos < 0) {
            return false;
        }
        Segment.Damage damage = awaitedRepair == null || awaitedRepair.isPurged() ? null : awaitedRepair.damage();
        if (damage == null) {
            awaitedRepair = null;
        } else if (damage.lost()) {
            throw new RefusedException(Refusal.lost(damage.fault()));
        }
        return damage == null;
    }

    /**
     * For a session that has not started. A replica accepts a heartbeat only for the place that the last Rotate named,
     * and with the checksum that the last Format_description announced. So the first heartbeat follows a Rotate to the
     * requested place, and a Format_description borrowed from the active file.
     *
     * @param startFile null until the search for the start has chosen one
     */
    void heartbeat(DumpWriter writer, @Nullable Segment startFile) {
        StoreView view = reads.view();
        if (peer.childRelay() || view.isEmpty()) {
            return;
        }
        FileIndex borrowed = reads.indexInMemory(view.active());
        if (announced == null && borrowed != null) {
            DumpRequest request = peer.request();
            // A client that loses its link now comes back with the announced place. So an empty name is
            // announced as the file that it stands for, the oldest.
            String file = request.file().isEmpty() ? view.historyStart().servedName() : request.file();
            announced = GtidStart.answers(request)
                    ? new Position(notAfterStart(view, startFile).servedName(), Position.FIRST_OFFSET)
                    : new Position(file, request.position());
            FormatDescription description = borrowed.head().description();
            writer.rotate(announced);
            writer.description(description, description.positionless());
        }
        if (announced != null) {
            writer.heartbeat(announced);
        }
    }

    private boolean mayNeedEarlierFiles(StoreView view) {
        DumpRequest request = peer.request();
        return GtidStart.answers(request)
                ? !requireNonNull(request.gtids()).containsAll(view.purged())
                : view.find(request.file()) == null;
    }

    private void checkTimeout(long waitedNanos) {
        if (waitedNanos > timeout.toNanos()) {
            throw new RefusedException(Refusal.temporary("it has waited for park_timeout, and " + reason));
        }
    }

    /**
     * The file to announce to a client by GTID. It takes the announced place for its position, so that place must not
     * lie after a transaction that it lacks: SOURCE_POS_WAIT would return early, and a change to positions would skip.
     */
    private Segment notAfterStart(StoreView view, @Nullable Segment startFile) {
        if (startFile != null) {
            return startFile;
        }
        return requireNonNull(peer.request().gtids()).containsAll(view.executed())
                ? view.active()
                : view.historyStart();
    }
}
