package io.binlogrelay.server.downstream.dump.start;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Decides which stored file the name in a request means, and where a name leads that no stored file has. */
final class FileNameResolver {
    /**
     * What the rules need to know of a file's content. They ask only when the answer matters, so that a damaged file
     * holds up no client that can do without it.
     */
    interface Contents {
        FileIndex index(Segment file) throws IOException;

        /** Whether the offset lies between two transactions. */
        boolean isBoundary(Segment file, long offset) throws IOException;
    }

    sealed interface Resolution permits Stored, Skipped, GenerationEnd, BeforePendingGtids, BehindDamage, Refusal {}

    record Stored(Segment file) implements Resolution {}

    /** The named file held no transaction, and the source purged it before the relay had fetched it. */
    record Skipped(Segment successor) implements Resolution {}

    /** The place is the very end of a generation, so the dump starts in the next one. */
    record GenerationEnd(Segment nextFirst) implements Resolution {}

    /** The place is the very end of a generation, and pending GTIDs may lie between it and the next stored file. */
    record BeforePendingGtids() implements Resolution {}

    /** The name follows a damaged file of unknown size. What comes after that file shows only once it is repaired. */
    record BehindDamage(BinlogFault fault) implements Resolution {}

    private FileNameResolver() {}

    static Resolution resolve(StoreView view, Position asked, DumpPeer peer, Contents contents) throws IOException {
        Segment named = asked.file().isEmpty() ? view.historyStart() : view.find(asked.file());
        Position rival = peer.childRelay() ? null : inLaterGeneration(view, asked, named, contents);
        if (rival != null) {
            return named == null
                    ? Refusal.unknownFile(
                            "a plain name means generation 1. For the later source's file ask for " + rival)
                    : Refusal.ambiguous(
                            new Position(named.generation().qualifiedName(named.name()), asked.offset()),
                            rival,
                            "Ask for one of them by that name");
        }
        Refusal pastGeneration = peer.childRelay() ? null : refusalIfPastGeneration(view, asked);
        if (named != null) {
            return pastGeneration != null ? pastGeneration : new Stored(named);
        }
        Segment.Damage damage = damageBefore(view, ServedName.parse(asked.file()));
        if (damage != null) {
            return new BehindDamage(damage.fault());
        }
        Segment successor = peer.childRelay() ? null : afterSkippedFile(view, asked, contents);
        if (successor != null) {
            return new Skipped(successor);
        }
        Resolution atEnd =
                peer.childRelay() || peer.request().gtids() != null ? null : atGenerationEnd(view, asked, contents);
        if (atEnd != null) {
            return atEnd;
        }
        return pastGeneration != null
                ? pastGeneration
                : Refusal.unknownFile(
                        "the relay has %s to %s".formatted(view.segments().get(0), view.active()));
    }

    /** The new source may have logged what such a client has read, but at offsets that say nothing of the old ones. */
    private static @Nullable Refusal refusalIfPastGeneration(StoreView view, Position asked) {
        ServedName name = ServedName.parse(asked.file());
        Generation next = view.generationAfter(name.generation());
        if (next == null || !next.manifest().continuous()) {
            return null;
        }
        Position end = requireNonNull(next.manifest().handover()).previousEnd();
        FileName file = FileName.parse(name.file());
        FileName last = FileName.parse(end.file());
        boolean inLastFile = name.file().equals(end.file());
        boolean past = inLastFile ? asked.offset() > end.offset() : file != null && last != null && file.isAfter(last);
        return past ? Refusal.pastGeneration(asked, end, inLastFile) : null;
    }

    /**
     * A plain name means generation 1, but the client may have copied its position from a later source that uses the
     * same file names. Returns that other place, if a transaction starts there.
     */
    private static @Nullable Position inLaterGeneration(
            StoreView view, Position asked, @Nullable Segment named, Contents contents) throws IOException {
        if (ServedName.parse(asked.file()).uuidPrefix() != null) {
            return null;
        }
        for (Generation later : view.generations()) {
            Segment rival = later.number() == 1 ? null : view.find(later.servedName(asked.file()));
            if (rival != null
                    && asked.offset() <= rival.size()
                    && asked.offset() >= contents.index(rival).head().end()
                    && contents.isBoundary(rival, asked.offset())
                    && !(named != null
                            && asked.offset() <= named.size()
                            && isStoredAgain(view, named, rival, contents))) {
                return new Position(rival.servedName(), asked.offset());
            }
        }
        return null;
    }

    /**
     * After a failover from A to B and back, one file of A is stored in two generations. If the history has no break
     * between them, either copy leads a client to the same transactions.
     */
    private static boolean isStoredAgain(StoreView view, Segment first, Segment again, Contents contents)
            throws IOException {
        int number = again.generation().number();
        UUID source = first.generation().manifest().uuid();
        return source.equals(again.generation().manifest().uuid())
                && view.generations().stream()
                        .filter(each -> each.number() > 1 && each.number() <= number)
                        .allMatch(each -> each.manifest().continuous())
                && contents.index(first)
                        .head()
                        .description()
                        .sameFileAs(contents.index(again).head().description());
    }

    /** Whether the name, plain or qualified, is one that a file of this generation would have. */
    static boolean isIn(Generation generation, String name) {
        String file = ServedName.parse(name).file();
        return name.equals(generation.servedName(file)) || name.equals(generation.qualifiedName(file));
    }

    /** As the view has it. A repair may have ended since, and the files that it has brought to light are not in this view. */
    static Segment.@Nullable Damage damageBefore(StoreView view, ServedName asked) {
        // This is asked on an event loop, and an archive may list 100,000 files.
        if (view.damaged().stream().noneMatch(file -> view.size(file) == 0)) {
            return null;
        }
        FileName wanted = FileName.parse(asked.file());
        Segment before = null;
        for (Segment segment : view.segments()) {
            if (wanted != null
                    && segment.generation().number() == asked.generation()
                    && wanted.isAfter(requireNonNull(FileName.parse(segment.name())))) {
                before = segment;
            }
        }
        return before == null || view.size(before) > 0 ? null : view.damage(before);
    }

    /** A client learns of a skipped file from the Rotate that ends the stored file before it. */
    private static @Nullable Segment afterSkippedFile(StoreView view, Position asked, Contents contents)
            throws IOException {
        ServedName name = ServedName.parse(asked.file());
        FileName file = FileName.parse(name.file());
        for (Segment before : view.segments()) {
            Segment next = before.next();
            if (file != null
                    && next != null
                    && asked.offset() == Position.FIRST_OFFSET
                    && next.generation().equals(before.generation())
                    && isIn(before.generation(), asked.file())
                    && file.isAfter(requireNonNull(FileName.parse(before.name())))
                    && requireNonNull(FileName.parse(next.name())).isAfter(file)) {
                Segment.Damage damage = before.damage();
                if (damage != null && !damage.lost()) {
                    throw damage.fault(); // The session waits for the repair, which shows what that Rotate names.
                }
                if (damage == null
                        && name.file().equals(contents.index(before).ending().rotatesTo())) {
                    return next;
                }
            }
        }
        return null;
    }

    /**
     * The end of a generation has a name that is not stored in two cases, which may come together: its last file was
     * purged, or that file ends with a Rotate to one that never arrived.
     */
    private static @Nullable Resolution atGenerationEnd(StoreView view, Position asked, Contents contents)
            throws IOException {
        ServedName name = ServedName.parse(asked.file());
        Generation own = view.generation(name.generation());
        Generation next = view.generationAfter(name.generation());
        Manifest.Handover handover = next == null ? null : next.manifest().handover();
        if (next == null || handover == null || !handover.continuous()) {
            return null;
        }
        List<Segment> files = view.segments(next);
        Segment first = files.get(0);
        Segment last = own == null
                ? null
                : view.find(own.servedName(handover.previousEnd().file()));
        String rotatesTo = handover.rotatesTo();
        GtidSet unrepeated = handover.unrepeated();
        // The index of a damaged file may end before its Rotate, but a manifest from an earlier release lacks these
        // two.
        if (last != null && rotatesTo == null) {
            FileIndex index = contents.index(last);
            rotatesTo = index.ending().rotatesTo();
            unrepeated = view.manifest(last.generation()).unrepeated(index.logged());
        }
        Position place = new Position(name.file(), asked.offset());
        boolean atEnd = (last == null && place.equals(handover.previousEnd()))
                || (place.offset() == Position.FIRST_OFFSET && place.file().equals(rotatesTo));
        if (!atEnd || !showsWhatCameBefore(first, handover)) {
            return null;
        }
        if (!unrepeated.isEmpty()) {
            ServedName lastName = new ServedName(
                    name.generation(), name.uuidPrefix(), handover.previousEnd().file());
            return Refusal.cutShort(lastName.toString(), unrepeated);
        }
        GtidSet missed = view.manifest(next).possiblyOmitted().minus(handover.inherited());
        if (!missed.isEmpty()) {
            // The manifest drops the GTIDs that a file holds only when the generation's next file begins.
            missed = missed.minus(contents.index(files.get(files.size() - 1)).gtids());
        }
        missed = missed.union(contents.index(first).head().previousGtids().minus(handover.inherited()));
        if (missed.isEmpty()) {
            return new GenerationEnd(first);
        }
        return view.pending().containsAll(missed) ? new BeforePendingGtids() : null;
    }

    /** For a generation's oldest stored file. Without GTIDs, any file that came before it may have held transactions. */
    private static boolean showsWhatCameBefore(Segment oldest, Manifest.Handover handover) {
        Generation generation = oldest.generation();
        SegmentLink link = oldest.link();
        GtidSet inherited = handover.inherited();
        boolean gtidsOn = generation.hasGtidModeOn();
        boolean hasGtids = gtidsOn && !inherited.isEmpty();
        // An earlier release did not mark a copied handover. But a source that never had GTIDs continues a generation
        // only by numbering its files from 1 again.
        boolean numberFits = gtidsOn
                || !inherited.isEmpty()
                || requireNonNull(FileName.parse(oldest.name())).number() == 1;
        boolean isFirst = link != null && link.previousEnd() == null && !handover.copied() && numberFits;
        return hasGtids || isFirst;
    }
}
