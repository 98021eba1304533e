package io.binlogrelay.server.downstream.dump.start;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import org.jspecify.annotations.Nullable;

/**
 * Decides about a request that lies beyond the relay's end. Its client may have read from the source or from another
 * relay, so the request waits, unless the source turns out not to have the place either. Nothing here reads the disk.
 */
public final class AheadOfRelay {
    private AheadOfRelay() {}

    /** Null if the store can answer the request now, even if the answer is a refusal. */
    public static StartDecision.@Nullable Wait check(DumpRequest request, StoreView view) {
        Generation current = view.current();
        if (current == null) {
            return new StartDecision.Wait("the relay has no file yet");
        }
        if (GtidStart.answers(request)) {
            GtidSet extra = extra(request, current, view.executed());
            return extra.isEmpty()
                    ? null
                    : new StartDecision.Wait("the relay does not have " + Refusal.brief(extra) + " yet");
        }
        Position asked = RewindMarker.requestedPlace(request);
        return isBeyond(asked, current, view.originEnd()) || mayFollowRename(asked, view)
                ? new StartDecision.Wait("the relay has not reached " + asked + " yet")
                : null;
    }

    /**
     * Null if the request may go on waiting.
     *
     * @param source must have been reported after the request was made
     */
    public static @Nullable Refusal refusalIfAheadOfSource(DumpRequest request, StoreView view, SourceEnd source) {
        Generation generation = view.generation(source.generation());
        if (generation == null) {
            return null;
        }
        if (GtidStart.answers(request)) {
            GtidSet extra = extra(request, generation, source.executed());
            return extra.isEmpty() ? null : Refusal.moreGtids(extra);
        }
        Position asked = RewindMarker.requestedPlace(request);
        // A later generation's name is not refused: the client's last relay may have changed sources a moment sooner.
        if (ServedName.parse(asked.file()).generation() != generation.number()) {
            return null;
        }
        // Names with different bases have no order, so the source lacks such a file only if the relay has all of its
        // files.
        boolean lacking = isBeyond(asked, generation, source.end())
                || (view.find(generation.servedName(source.end().file())) != null && mayFollowRename(asked, view));
        if (!lacking || isBehindStoredRotate(asked, generation, view)) {
            return null;
        }
        return asked.file().endsWith(source.end().file())
                ? Refusal.pastEnd()
                : Refusal.unknownFile("the source's newest file is "
                        + generation.servedName(source.end().file()));
    }

    /** Whether the request is for the start of the file that the store's last event names. No report of the source can refute it. */
    public static boolean followsStoredEnd(DumpRequest request, StoreView view) {
        Generation current = view.current();
        if (current == null || GtidStart.answers(request)) {
            return false;
        }
        Position asked = RewindMarker.requestedPlace(request);
        return FileNameResolver.isIn(current, asked.file()) && isBehindStoredRotate(asked, current, view);
    }

    /** Such a client is at the generation's very end, and goes on from there even if a restored source lacks the file. */
    private static boolean isBehindStoredRotate(Position asked, Generation generation, StoreView view) {
        Generation next = view.generationAfter(generation.number());
        FileIndex active = generation.equals(view.current()) ? view.active().activeIndex() : null;
        String rotatesTo = next != null
                ? requireNonNull(next.manifest().handover()).rotatesTo()
                : active != null ? active.ending().rotatesTo() : null;
        return asked.offset() == Position.FIRST_OFFSET
                && ServedName.parse(asked.file()).file().equals(rotatesTo);
    }

    /** Only GTIDs of the source's own uuid count as extra: a client may have others from anywhere. */
    private static GtidSet extra(DumpRequest request, Generation origin, GtidSet executed) {
        return requireNonNull(request.gtids()).from(origin.manifest().uuid()).minus(executed);
    }

    /**
     * Whether the name may be that of a file still to come, although its base is not the active file's: the source may
     * have restarted with another log_bin. A name that the generation has passed is not to come.
     */
    private static boolean mayFollowRename(Position asked, StoreView view) {
        Generation current = view.active().generation();
        ServedName name = ServedName.parse(asked.file());
        FileName file = FileName.parse(name.file());
        if (file == null
                || view.find(asked.file()) != null
                || !FileNameResolver.isIn(current, asked.file())
                || file.base()
                        .equals(requireNonNull(FileName.parse(view.active().name()))
                                .base())) {
            return false;
        }
        return FileNameResolver.damageBefore(view, name) == null && !view.hasPassed(file);
    }

    private static boolean isBeyond(Position asked, Generation generation, Position end) {
        ServedName name = ServedName.parse(asked.file());
        FileName file = FileName.parse(name.file());
        if (file == null || name.generation() != generation.number()) {
            return file != null && name.generation() > generation.number();
        }
        if (name.uuidPrefix() != null && !generation.qualifiedName(name.file()).equals(asked.file())) {
            return false;
        }
        FileName last = FileName.parse(end.file());
        return name.file().equals(end.file()) ? asked.offset() > end.offset() : last != null && file.isAfter(last);
    }
}
