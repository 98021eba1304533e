package io.binlogrelay.server.history;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * The transactions of one view of the store, each once and in order, as a list of {@link Stretch}es. Immutable. Making
 * one, {@link #findAll} and {@link #gaps} may wait for the disk.
 *
 * <p>A new source's first files repeat transactions, and the oldest stored copy counts. Those files may also reach further
 * back than what is left of the generation before. Such only copies are older than all else, so they come first, in
 * stretches of their own: a file can have two. After a break GTIDs may have been used again, so nothing is a repeat
 * across one.
 */
public final class History {
    private final SegmentReader reader;
    private final StoreView view;
    private final List<Stretch> stretches = new ArrayList<>();

    private History(SegmentReader reader, StoreView view) {
        this.reader = reader;
        this.view = view;
    }

    public static History of(BinlogStore store) throws IOException {
        return of(store.reader(), store.view());
    }

    public static History of(SegmentReader reader, StoreView view) throws IOException {
        History history = new History(reader, view);
        List<Generation> generations = view.generations();
        for (int from = 0, to = 1; to <= generations.size(); to++) {
            if (to == generations.size() || !view.manifest(generations.get(to)).continuous()) {
                history.addUnbroken(generations.subList(from, to));
                from = to;
            }
        }
        return history;
    }

    public StoreView view() {
        return view;
    }

    public SegmentReader reader() {
        return reader;
    }

    /** All of them, oldest first. */
    public List<Stretch> stretches() {
        return List.copyOf(stretches);
    }

    /** The different transactions with this GTID, oldest first. Only a break makes that more than one. */
    public List<Lookup.Found> findAll(Gtid gtid) throws IOException {
        return new Lookup(reader)
                .find(view, gtid).stream().filter(copy -> indexOf(copy) >= 0).toList();
    }

    /** The history from a transaction on, beginning with it. It must be the copy that counts. */
    public List<Stretch> from(Lookup.Found transaction) {
        List<Stretch> rest = new ArrayList<>(stretches.subList(indexOf(transaction), stretches.size()));
        rest.set(0, rest.get(0).startingAt(transaction.start()));
        return rest;
    }

    /** Which of the {@link #stretches} holds the transaction; -1 if this copy is a repeat. */
    public int indexOf(Lookup.Found transaction) {
        for (int i = 0; i < stretches.size(); i++) {
            Stretch stretch = stretches.get(i);
            if (stretch.file().equals(transaction.segment())
                    && stretch.holds(transaction.head().gtid())) {
                return i;
            }
        }
        return -1;
    }

    /**
     * What the consecutive stretches lack. Damage that the store has not noticed yet shows only as a {@link BinlogFault}
     * of the read that meets it.
     */
    public List<Gap> gaps(List<Stretch> range) throws IOException {
        return GapSearch.in(this, range);
    }

    /** Whether an admin broke the history between two consecutive stretches. */
    public boolean breaksBetween(Stretch earlier, Stretch later) {
        int after = earlier.file().generation().number();
        int upTo = later.file().generation().number();
        return after < upTo
                && view.generations().stream()
                        .anyMatch(each -> each.number() > after
                                && each.number() <= upTo
                                && !view.manifest(each).continuous());
    }

    private void addUnbroken(List<Generation> generations) throws IOException {
        int start = stretches.size();
        List<Segment> oldest = view.segments(generations.get(0));
        oldest.forEach(file -> stretches.add(stretch(file, GtidSet.EMPTY, true)));
        if (generations.size() == 1) {
            return;
        }
        GtidSet purged = reader.purgedBefore(oldest.get(0));
        GtidSet earlier = heldBy(oldest);
        for (Generation generation : generations.subList(1, generations.size())) {
            List<Segment> files = view.segments(generation);
            GtidSet held = heldBy(files);
            GtidSet onlyCopies = held.intersection(purged).minus(earlier);
            GtidSet repeats = held.intersection(earlier).union(onlyCopies);
            GtidSet others = held.minus(onlyCopies);
            int at = start;
            for (Segment file : files) {
                if (!repeats.isEmpty()) {
                    GtidSet previous = Objects.requireNonNullElse(reader.previousGtids(file), GtidSet.EMPTY);
                    repeats = repeats.minus(previous);
                    onlyCopies = onlyCopies.minus(previous);
                }
                if (!onlyCopies.isEmpty()) {
                    stretches.add(at++, stretch(file, others, false));
                }
                stretches.add(stretch(file, repeats, true));
            }
            earlier = earlier.union(held);
        }
    }

    private Stretch stretch(Segment file, GtidSet repeats, boolean anonymous) {
        return new Stretch(file, Position.FIRST_OFFSET, view.size(file), repeats, anonymous);
    }

    /** The GTIDs in one generation's files, from its two ends alone. */
    private GtidSet heldBy(List<Segment> files) throws IOException {
        Segment last = files.get(files.size() - 1);
        Manifest manifest = view.manifest(last.generation());
        GtidSet before = reader.purgedBefore(files.get(0)).union(manifest.unlogged());
        try {
            FileFacts facts = reader.facts(last);
            return facts.logged().minus(before).union(facts.gtids());
        } catch (BinlogFault e) {
            Generation next = view.generationAfter(last.generation().number());
            return (next == null ? view.executed() : view.manifest(next).inherited()).minus(before);
        }
    }
}
