package io.binlogrelay.server.downstream.dump.start;

import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts together the start of a dump by GTID set. Instance methods wait for the disk. */
public final class GtidStart {
    /**
     * MySQL usually omits a GTID from the one file that begins between its logging and its commit. It can omit one for longer,
     * as after a failed start; docs/guarantees.md lists that among the silent cases.
     */
    private static final int FILES_TO_LOOK_BACK = 4;

    static final StartDecision AWAIT_PENDING =
            new StartDecision.Wait("the source calls GTIDs purged that may still arrive");

    private final SegmentReader reader;
    private final Lookup lookup;
    private final SkippedAnonymous skippedAnonymous;

    public GtidStart(SegmentReader reader) {
        this.reader = reader;
        this.lookup = new Lookup(reader);
        this.skippedAnonymous = new SkippedAnonymous(reader);
    }

    /** A GTID request that also names a file starts there, so {@link PositionStart} answers it. */
    public static boolean answers(DumpRequest request) {
        return request.gtids() != null && request.file().isEmpty();
    }

    /** @param current null while the store is empty */
    public static @Nullable Refusal refusalIfGtidsOff(DumpRequest request, @Nullable Generation current) {
        String mode = current == null ? "ON" : current.variables().getOrDefault("gtid_mode", "ON");
        return request.gtids() != null && !mode.equals("ON") ? Refusal.gtidMode(mode) : null;
    }

    /** @param chosen is told the file as soon as it is known, so that retention spares it */
    public StartDecision find(StoreView view, GtidSet has, Consumer<Segment> chosen) throws IOException {
        Refusal purged = refusalIfMissing(has, view.purgedForGood());
        if (purged != null) {
            return purged;
        }
        if (!has.containsAll(view.pending())) {
            return AWAIT_PENDING;
        }
        List<Generation> history = view.history();
        int newest = history.size() - 1;
        // A generation repeats only some of what came before it, so a client that lacks any of that starts earlier.
        while (newest > 0 && !has.containsAll(history.get(newest).manifest().inherited())) {
            newest--;
        }
        StartDecision unrepeated = ifNotRepeated(view, history.get(newest), has);
        if (unrepeated != null) {
            return unrepeated;
        }
        List<Segment> files = view.segments(history.get(newest));
        Segment segment = backToOmitted(files, lookup.newestFileWithin(files, has), has);
        chosen.accept(segment);
        if (mayBeginInsideGap(segment, has)) {
            return new StartDecision.Wait("a file that it may need first is to be fetched again");
        }
        Lookup.Found anonymous = skippedAnonymous.before(view, segment, has);
        if (anonymous == null) {
            return enter(segment, has, false);
        }
        chosen.accept(anonymous.segment()); // The remedy needs that file, and so does the next refusal.
        return Refusal.anonymous(new Position(anonymous.segment().servedName(), anonymous.start()));
    }

    /** Starts with the file's head, and then jumps over the leading transactions that the client has. */
    StartDecision enter(Segment segment, GtidSet has, boolean crossing) throws IOException {
        FileIndex index = reader.index(segment);
        FileHead head = index.head();
        Refusal purged = refusalIfMissing(has, head.previousGtids());
        if (purged != null) {
            if (segment.link() == null) {
                // The GTIDs may then lie in a damaged part of this very file. This throws if there is one, so the
                // client waits.
                reader.wholeIndex(segment);
            }
            return purged;
        }
        reader.expectReadOfHead(segment);
        Lookup.Found first = skippedAnonymous.firstLacking(segment, index, has);
        long offset = first != null ? first.start() : index.ending().transactionsEnd();
        boolean skipped = offset > head.end();
        DumpStart start = DumpStart.at(
                segment, head, new Position(segment.servedName(), Position.FIRST_OFFSET), skipped || crossing);
        return skipped ? start.skippingTo(offset) : start;
    }

    /**
     * Once the generation before is purged, a client can get what this one inherited only from its repeats. The first
     * file's Previous_gtids does not show which those are, since it may omit some. Null if the client can be served.
     */
    private @Nullable StartDecision ifNotRepeated(StoreView view, Generation generation, GtidSet has)
            throws IOException {
        GtidSet lacking = generation.manifest().inherited().minus(has);
        for (Segment file : view.segments(generation)) {
            if (lacking.isEmpty()) {
                break;
            }
            FileFacts facts = reader.facts(file);
            lacking = lacking.minus(facts.gtids());
            GtidSet gone = lacking.intersection(facts.logged());
            if (!gone.isEmpty()) {
                return Refusal.purged(has, gone);
            }
        }
        if (lacking.isEmpty()) {
            return null;
        }
        return generation.equals(view.current())
                ? new StartDecision.Wait("the new source's first transactions are still arriving")
                : Refusal.purged(has, lacking);
    }

    /**
     * Missing files have no heads, so the lookup stops at a gap's beginning. If that file turned out lost, the client would be refused,
     * although it may need only a later one.
     */
    private boolean mayBeginInsideGap(Segment found, GtidSet has) throws IOException {
        boolean missing = found.place() == Place.MISSING;
        return Stream.iterate(
                                missing ? found : found.next(),
                                file -> file != null && file.place() == Place.MISSING,
                                Segment::next)
                        .skip(1)
                        .anyMatch(Segment::awaitsRepair)
                && (missing || has.containsAll(reader.facts(found).logged()));
    }

    /**
     * A link says which GTIDs of earlier files a Previous_gtids omits, but only as far as its writer had those files. Files that have
     * come from the archive may be from several relays, so the last few before the start are asked themselves.
     */
    private Segment backToOmitted(List<Segment> files, Segment found, GtidSet has) throws IOException {
        if (files.get(0).place() == Place.LOCAL) {
            return found;
        }
        int start = files.indexOf(found);
        for (int at = start - 1; at >= Math.max(0, start - FILES_TO_LOOK_BACK); at--) {
            Segment file = files.get(at);
            if (file.place() != Place.LOCAL && file.place() != Place.MISSING && lacksSomeOf(file, has)) {
                start = at;
            }
        }
        boolean needsGap = start > 0
                && files.get(start - 1).place() == Place.MISSING
                && lacksSomeFromBefore(files.get(start), has);
        return files.get(needsGap ? start - 1 : start);
    }

    /** Whether the client lacks a GTID from before this file. The next head shows that even if this file's omits it. */
    private boolean lacksSomeFromBefore(Segment file, GtidSet has) throws IOException {
        Segment next = file.next();
        try {
            GtidSet through = next == null
                    ? GtidSet.EMPTY
                    : file.endsGeneration()
                            ? next.generation().manifest().inherited()
                            : requireNonNullElse(reader.previousGtids(next), GtidSet.EMPTY);
            GtidSet lacking =
                    through.minus(has).minus(file.generation().manifest().inherited());
            return !lacking.isEmpty() && !reader.facts(file).gtids().containsAll(lacking);
        } catch (BinlogFault e) {
            return false; // As in lacksSomeOf.
        }
    }

    private boolean lacksSomeOf(Segment file, GtidSet has) throws IOException {
        try {
            return !has.containsAll(reader.facts(file).gtids());
        } catch (BinlogFault e) {
            return false; // An unreadable file must not stop a client that needs only later ones.
        }
    }

    static @Nullable Refusal refusalIfMissing(GtidSet has, GtidSet unavailable) {
        return has.containsAll(unavailable) ? null : Refusal.purged(has, unavailable.minus(has));
    }
}
