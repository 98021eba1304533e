package io.binlogrelay.server.downstream.dump.start;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.peer.Refusal;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.lookup.Placement;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Finds where a dump by file and position enters the store, and aligns or refuses it. Waits for the disk. */
public final class PositionStart {
    private final SegmentReader reader;
    private final Lookup lookup;
    private final RelayConfig.MidTransaction mode;

    private record Candidate(long offset, Placement place) {}

    public PositionStart(SegmentReader reader, RelayConfig.MidTransaction mode) {
        this.reader = reader;
        this.lookup = new Lookup(reader);
        this.mode = mode;
    }

    /** Null while the request leads into a generation whose first new transaction is still to come. */
    @Nullable
    public DumpStart find(StoreView view, DumpPeer peer, Consumer<Segment> chosen) throws IOException {
        Position asked = AheadOfRelay.position(peer.request());
        Segment segment =
                asked.file().isEmpty() ? view.segments(view.history().get(0)).get(0) : view.find(asked.file());
        if (!peer.mirror()) {
            refuseIfAlsoInLaterGeneration(view, asked, segment);
        }
        if (segment == null) {
            failIfInsideHole(view, ServedName.parse(asked.file()));
            Segment standIn = behindSkippedFile(view, asked);
            if (standIn != null && !peer.mirror()) {
                chosen.accept(standIn);
                return DumpStart.at(
                        standIn,
                        reader.index(standIn).head(),
                        FileNaming.of(peer).of(standIn),
                        asked.offset(),
                        false);
            }
            return cross(generationAfter(view, asked, peer));
        }
        chosen.accept(segment);
        if (asked.offset() < Position.FIRST_OFFSET) {
            throw Refusal.beforeStart();
        }
        FileIndex index = reader.index(segment);
        if (asked.offset() > index.end()
                && asked.offset() > lookup.wholeIndex(segment).end()) {
            throw Refusal.pastEnd();
        }
        RewindMarker marker = RewindMarker.parse(peer.request().file());
        String name = FileNaming.of(peer).of(segment);
        boolean exact = marker != null || peer.mirror() || peer.request().gtids() != null;
        Candidate start = unwrap(segment, new Position(name, asked.offset()), exact);
        if (start.place() instanceof Placement.InsideTransaction inside && !peer.mirror()) {
            return align(peer, segment, index.head(), new Position(name, start.offset()), inside);
        }
        if (marker != null) {
            return DumpStart.through(marker, segment, index.head(), "");
        }
        return peer.request().gtids() != null
                ? DumpStart.asStored(segment, index.head(), name, start.offset())
                : DumpStart.at(segment, index.head(), name, start.offset(), false);
    }

    /**
     * Enters a generation behind the transactions at its start that the one before has delivered. Null while those are
     * still arriving: entering among them would send the rest again.
     */
    @Nullable
    public DumpStart cross(Segment first) throws IOException {
        for (Segment segment = first; ; ) {
            Manifest manifest = segment.generation().manifest();
            Segment next = segment.next();
            FileIndex index = lookup.wholeIndex(segment);
            Lookup.Found found = lookup.firstNotIn(segment, index, manifest.inherited());
            // Also past a whole generation that brought nothing new: see requireRepeatsWhole.
            if (found == null
                    && next != null
                    && (next.generation().equals(segment.generation())
                            || next.generation().manifest().continuous())) {
                segment = next;
                continue;
            }
            if (found == null
                    && next == null
                    && !index.logged().union(manifest.unlogged()).containsAll(manifest.inherited())) {
                return null;
            }
            long offset = found != null ? found.start() : index.ending().transactionsEnd();
            return DumpStart.at(segment, index.head(), segment.servedName(), offset, false);
        }
    }

    /**
     * For a client that named a place in the generation that ends with {@code last}. If that source was lost before it
     * had repeated all of the generation before, nothing shows whether the client has the rest, which crossing skips.
     */
    public void requireRepeatsWhole(Segment last) throws IOException {
        Manifest manifest = last.generation().manifest();
        GtidSet unsent = manifest.inherited().minus(reader.index(last).logged()).minus(manifest.unlogged());
        if (!unsent.isEmpty()) {
            throw Refusal.cutShort(last, unsent);
        }
    }

    /** COM_BINLOG_DUMP holds 32 bits, so in a file above 4 GiB a position has several readings. */
    private Candidate unwrap(Segment segment, Position asked, boolean exact) throws IOException {
        Candidate chosen = new Candidate(asked.offset(), lookup.place(segment, asked.offset()));
        for (long offset = asked.offset() + Position.WRAP;
                !exact && offset <= segment.size();
                offset += Position.WRAP) {
            Placement place = lookup.place(segment, offset);
            if (!(place instanceof Placement.InsideEvent)) {
                if (!(chosen.place() instanceof Placement.InsideEvent)) {
                    throw Refusal.ambiguous(
                            new Position(asked.file(), chosen.offset()),
                            new Position(asked.file(), offset),
                            "A dump request holds only 32 bits of it; ask by GTID");
                }
                chosen = new Candidate(offset, place);
            }
        }
        if (chosen.place() instanceof Placement.InsideEvent inside) {
            throw Refusal.insideEvent(asked, inside);
        }
        return chosen;
    }

    /** Nothing on the wire says whether the client holds the transaction's start; docs/guarantees.md has the reasons. */
    private DumpStart align(
            DumpPeer peer, Segment segment, FileHead head, Position asked, Placement.InsideTransaction inside) {
        if (mode == RelayConfig.MidTransaction.REFUSE) {
            throw Refusal.insideTransaction(asked, inside, "the relay has mid_transaction = \"refuse\"");
        }
        String where = "asked for %s, inside the transaction that starts at %d%s; "
                .formatted(asked, inside.start(), inside.gtid() == null ? "" : " (" + inside.gtid() + ")");
        DumpStart exact = DumpStart.at(segment, head, asked.file(), asked.offset(), false);
        if (!peer.isReplica()) {
            List<byte[]> maps = inside.tableMaps().stream()
                    .map(map -> ArtificialEvents.positionless(map, head.checksum()))
                    .toList();
            return exact.followedBy(maps, asked.offset(), false, where + "table maps sent again: " + maps.size());
        }
        boolean canRewind = inside.undoable() || !inside.changeBefore();
        boolean rewind = canRewind && (inside.gtid() == null || mode == RelayConfig.MidTransaction.REWIND);
        if (rewind || (inside.gtid() != null && inside.atXid())) {
            return DumpStart.through(
                    new RewindMarker(new Position(asked.file(), inside.start())),
                    segment,
                    head,
                    where + "taken back to its start");
        }
        if (inside.gtid() == null) {
            throw Refusal.insideTransaction(
                    asked, inside, "the replica may have applied a part that it cannot roll back");
        }
        return exact.followedBy(List.of(), asked.offset(), false, where + "served from there");
    }

    /** A plain name means generation 1, but it may have been copied from a later source. */
    private void refuseIfAlsoInLaterGeneration(StoreView view, Position asked, @Nullable Segment meant)
            throws IOException {
        if (ServedName.parse(asked.file()).uuidPrefix() != null) {
            return;
        }
        for (Generation later : view.generations()) {
            Segment twin = later.number() == 1 ? null : view.find(later.servedName(asked.file()));
            if (twin != null
                    && asked.offset() <= twin.size()
                    && asked.offset() >= reader.index(twin).head().end()
                    && lookup.place(twin, asked.offset()) instanceof Placement.Boundary
                    && !(meant != null && asked.offset() <= meant.size() && isStoredAgain(view, meant, twin))) {
                Position other = new Position(twin.servedName(), asked.offset());
                throw meant == null
                        ? Refusal.unknownFile(
                                "a plain name means generation 1. For the later source's file ask for " + other)
                        : Refusal.ambiguous(
                                new Position(meant.generation().qualifiedName(meant.name()), asked.offset()),
                                other,
                                "Ask for one of them by that name");
            }
        }
    }

    /** What follows a damaged file of unknown size shows only once that is fetched again, so the client waits for it. */
    private static void failIfInsideHole(StoreView view, ServedName asked) throws BinlogFault {
        FileName wanted = FileName.parse(asked.file());
        Segment before = null;
        for (Segment segment : view.segments()) {
            if (wanted != null
                    && segment.generation().number() == asked.generation()
                    && wanted.isAfter(requireNonNull(FileName.parse(segment.name())))) {
                before = segment;
            }
        }
        Segment.Damage damage = before == null || before.size() > 0 ? null : before.damage();
        if (damage != null) {
            throw damage.fault();
        }
    }

    /** A stored Rotate may name a file without transactions that the source purged before the relay had it. */
    private @Nullable Segment behindSkippedFile(StoreView view, Position asked) throws IOException {
        ServedName name = ServedName.parse(asked.file());
        FileName file = FileName.parse(name.file());
        for (Segment before : view.segments()) {
            Segment next = before.next();
            if (file != null
                    && next != null
                    && asked.offset() == Position.FIRST_OFFSET
                    && next.generation().equals(before.generation())
                    && (asked.file().equals(before.generation().servedName(name.file()))
                            || asked.file().equals(before.generation().qualifiedName(name.file())))
                    && file.isAfter(requireNonNull(FileName.parse(before.name())))
                    && requireNonNull(FileName.parse(next.name())).isAfter(file)
                    && before.damage() == null
                    && name.file().equals(reader.index(before).ending().rotatesTo())) {
                return next;
            }
        }
        return null;
    }

    /** When a source takes over again, its file is mirrored twice. With no break between, both copies lead the same way. */
    private boolean isStoredAgain(StoreView view, Segment first, Segment twin) throws IOException {
        int number = twin.generation().number();
        return first.generation()
                        .manifest()
                        .uuid()
                        .equals(twin.generation().manifest().uuid())
                && view.generations().stream()
                        .filter(each -> each.number() > 1 && each.number() <= number)
                        .allMatch(each -> each.manifest().continuous())
                && reader.index(first)
                        .head()
                        .description()
                        .sameFileAs(reader.index(twin).head().description());
    }

    /** A name that is not stored may still be the very end of a generation. Returns the next one's first file. */
    private Segment generationAfter(StoreView view, Position asked, DumpPeer peer) throws IOException {
        ServedName name = ServedName.parse(asked.file());
        Generation own = view.generation(name.generation());
        Generation next = view.generation(name.generation() + 1);
        Manifest.Handover handover = next == null ? null : next.manifest().handover();
        if (next != null
                && handover != null
                && handover.continuous()
                && !peer.mirror()
                && peer.request().gtids() == null) {
            Segment first = view.segments(next).get(0);
            Segment last = own == null
                    ? null
                    : view.find(own.servedName(handover.previousEnd().file()));
            boolean atEnd = last == null
                    ? handover.previousEnd().equals(new Position(name.file(), asked.offset()))
                    : asked.offset() == Position.FIRST_OFFSET
                            && name.file().equals(reader.index(last).ending().rotatesTo());
            if (atEnd
                    && handover.inherited()
                            .containsAll(reader.index(first).head().previousGtids())) {
                return first;
            }
        }
        throw Refusal.unknownFile(
                "the relay has %s to %s".formatted(view.segments().get(0), view.active()));
    }
}
