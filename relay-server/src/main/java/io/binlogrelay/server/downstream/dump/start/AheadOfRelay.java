package io.binlogrelay.server.downstream.dump.start;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.downstream.dump.peer.Refusal;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import org.jspecify.annotations.Nullable;

/** Decides, without the disk, whether a request lies beyond the relay's end, and whether it lies beyond the source's. */
public final class AheadOfRelay {
    private AheadOfRelay() {}

    /** What the request has to wait for; null if the store can answer it now, be that with a refusal. */
    public static @Nullable String of(DumpRequest request, StoreView view) {
        Generation current = view.current();
        if (current == null) {
            return "the relay has no file yet";
        }
        if (isByGtid(request)) {
            GtidSet extra = extra(request, current, view.executed());
            return extra.isEmpty() ? null : "the relay does not have " + Refusal.brief(extra) + " yet";
        }
        Position asked = position(request);
        Segment active = view.active();
        return isBeyond(asked, current, new Position(active.name(), active.size()))
                ? "the relay has not reached " + asked + " yet"
                : null;
    }

    /** @throws Refusal if the source, reporting after the request was made, did not have the place either */
    public static void judge(DumpRequest request, StoreView view, SourceEnd source) {
        Generation generation = view.generation(source.generation());
        if (generation == null) {
            return;
        }
        if (isByGtid(request)) {
            GtidSet extra = extra(request, generation, source.executed());
            if (!extra.isEmpty()) {
                throw Refusal.moreGtids(extra);
            }
        } else if (ServedName.parse(position(request).file()).generation() == generation.number()
                && isBeyond(position(request), generation, source.end())) {
            // Not so for a later generation's name: another relay may have changed sources a moment sooner.
            throw position(request).file().endsWith(source.end().file())
                    ? Refusal.pastEnd()
                    : Refusal.unknownFile("the source's newest file is "
                            + generation.servedName(source.end().file()));
        }
    }

    public static boolean isByGtid(DumpRequest request) {
        return request.gtids() != null && request.file().isEmpty();
    }

    static Position position(DumpRequest request) {
        RewindMarker marker = RewindMarker.parse(request.file());
        return marker != null ? marker.transaction() : new Position(request.file(), request.position());
    }

    /** GTIDs of other servers prove nothing: a replica may have them from anywhere. */
    private static GtidSet extra(DumpRequest request, Generation origin, GtidSet executed) {
        return requireNonNull(request.gtids()).from(origin.manifest().uuid()).minus(executed);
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
