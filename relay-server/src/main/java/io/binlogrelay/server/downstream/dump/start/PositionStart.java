package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.filter.StandIn;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.LongReadException;
import io.binlogrelay.storage.lookup.Placement;
import io.binlogrelay.storage.lookup.Placements;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Puts together the start of a dump by file and position. Instance methods wait for the disk. */
public final class PositionStart {
    private final SegmentReader reader;

    private final Placements placements;
    private final GenerationCrossing crossing;
    private final RelayConfig.MidTransaction mode;

    public PositionStart(SegmentReader reader, RelayConfig.MidTransaction mode) {
        this.reader = reader;

        this.placements = new Placements(reader);
        this.crossing = new GenerationCrossing(reader);
        this.mode = mode;
    }

    /** @param chosen is told the file as soon as it is known, so that retention spares it */
    public StartDecision find(StoreView view, DumpPeer peer, Consumer<Segment> chosen) throws IOException {
        return find(view, peer, chosen, placements);
    }

    /** As {@link #find}, but empty if that would read a long transaction which no search has read before. */
    public Optional<StartDecision> findBriefly(StoreView view, DumpPeer peer, Consumer<Segment> chosen)
            throws IOException {
        try {
            return Optional.of(find(view, peer, chosen, placements.brief()));
        } catch (LongReadException e) {
            return Optional.empty();
        }
    }

    private StartDecision find(StoreView view, DumpPeer peer, Consumer<Segment> chosen, Placements places)
            throws IOException {
        Position asked = RewindMarker.requestedPlace(peer.request());
        FileNameResolver.Resolution name =
                FileNameResolver.resolve(view, asked, peer, new StoredContents(reader, places));
        if (name instanceof FileNameResolver.Stored stored) {
            chosen.accept(stored.file());
            return within(stored.file(), asked.offset(), peer, places);
        }
        if (name instanceof FileNameResolver.Skipped skipped) {
            Segment file = skipped.successor();
            chosen.accept(file);
            return DumpStart.at(
                    file,
                    reader.index(file).head(),
                    new Position(FileNaming.of(peer).of(file), asked.offset()),
                    false);
        }
        if (name instanceof FileNameResolver.GenerationEnd end) {
            return crossing.pastRepeats(end.nextFirst());
        }
        if (name instanceof FileNameResolver.BeforePendingGtids) {
            return GtidStart.AWAIT_PENDING;
        }
        if (name instanceof FileNameResolver.BehindDamage damage) {
            throw damage.fault(); // As a read of that file would, so the session waits for its repair.
        }
        return (Refusal) name;
    }

    private StartDecision within(Segment file, long asked, DumpPeer peer, Placements places) throws IOException {
        if (asked < Position.FIRST_OFFSET) {
            return Refusal.beforeStart();
        }
        FileIndex index = reader.index(file);
        if (asked > index.end() && asked > reader.wholeIndex(file).end()) {
            return Refusal.pastEnd();
        }
        // A marker and a GTID request carry all 64 bits. A child relay always asks for an offset below 4 GiB.
        boolean exact = RewindMarker.parse(peer.request().file()) != null
                || peer.childRelay()
                || peer.request().gtids() != null;
        List<OffsetReadings.Reading> readings = new ArrayList<>();
        for (long offset : exact ? new long[] {asked} : OffsetReadings.offsets(asked, file.size())) {
            // Two readings that start an event already make the request ambiguous. The rest are left out, because
            // each lookup may read a whole transaction.
            if (readings.stream().filter(OffsetReadings.Reading::startsEvent).count() < 2) {
                readings.add(new OffsetReadings.Reading(offset, place(file, index, offset, peer, places)));
            }
        }
        return decide(mode, peer, file, index.head(), readings);
    }

    /**
     * A filtered stream has events that the file lacks, and a client may resume at their edges. Such a place counts as
     * the event that they replace. Whether they do shows only when the transaction is filtered, so the dump checks that.
     */
    private static Placement place(Segment file, FileIndex index, long offset, DumpPeer peer, Placements places)
            throws IOException {
        Placement place = places.place(file, offset);
        return place instanceof Placement.InsideEvent inside
                        && peer.caller().access().filter().restricts()
                        && StandIn.mayHaveEdgeAt(offset, inside, index.head().checksum())
                        && places.place(file, inside.eventStart()) instanceof Placement.InsideTransaction replaced
                        && replaced.tableMaps().isEmpty()
                ? replaced
                : place;
    }

    /** The answer, once the file is known and the requested offset has been looked up in it. */
    static StartDecision decide(
            RelayConfig.MidTransaction mode,
            DumpPeer peer,
            Segment file,
            FileHead head,
            List<OffsetReadings.Reading> readings) {
        String name = FileNaming.of(peer).of(file);
        OffsetReadings.Choice choice = OffsetReadings.choose(name, readings);
        if (!(choice instanceof OffsetReadings.Reading reading)) {
            return (Refusal) choice;
        }
        Position place = new Position(name, reading.offset());
        if (reading.place() instanceof Placement.InsideTransaction inside && !peer.childRelay()) {
            return aligned(TransactionAligner.align(mode, peer.isReplica(), place, inside), file, head, place, inside);
        }
        RewindMarker marker = RewindMarker.parse(peer.request().file());
        if (marker != null) {
            return DumpStart.through(marker, file, head, null);
        }
        return peer.request().gtids() != null
                ? DumpStart.withStoredDescription(file, head, place)
                : DumpStart.at(file, head, place, false);
    }

    private static StartDecision aligned(
            TransactionAligner.Alignment alignment,
            Segment file,
            FileHead head,
            Position asked,
            Placement.InsideTransaction inside) {
        if (alignment instanceof Refusal refusal) {
            return refusal;
        }
        String where = "asked for %s, inside the transaction that starts at %d%s; "
                .formatted(asked, inside.start(), inside.gtid() == null ? "" : " (" + inside.gtid() + ")");
        if (alignment instanceof TransactionAligner.TakeBack) {
            RewindMarker marker = new RewindMarker(new Position(asked.file(), inside.start()));
            return DumpStart.through(marker, file, head, where + "taken back to its start");
        }
        DumpStart there = DumpStart.at(file, head, asked, false);
        if (alignment instanceof TransactionAligner.ServeFromThere) {
            return there.followedBy(List.of(), where + "served from there");
        }
        List<byte[]> maps = inside.tableMaps().stream()
                .map(map -> ArtificialEvents.positionless(map, head.checksum()))
                .toList();
        return there.followedBy(maps, where + "table maps sent again: " + maps.size());
    }

    record StoredContents(SegmentReader reader, Placements places) implements FileNameResolver.Contents {
        @Override
        public FileIndex index(Segment file) throws IOException {
            return reader.index(file);
        }

        @Override
        public boolean isBoundary(Segment file, long offset) throws IOException {
            return places.place(file, offset) instanceof Placement.Boundary;
        }
    }
}
