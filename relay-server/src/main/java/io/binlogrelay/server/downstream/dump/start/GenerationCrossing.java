package io.binlogrelay.server.downstream.dump.start;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Decides where a dump goes on when it has read a generation to its end. The new source's first files usually repeat
 * transactions that the old source had delivered, and those must not be sent twice. Instance methods wait for the disk.
 */
public final class GenerationCrossing {
    /** What comes after a file. A continuation is the same generation's next file, or a generation with no break. */
    enum Successor {
        NONE,
        CONTINUATION,
        BREAK
    }

    /** What a position dump does with one file of the new generation. */
    sealed interface Move {}

    record EnterAt(long offset) implements Move {}

    record TryNextFile() implements Move {}

    /** The new source has not sent all that the old generation had. A dump that entered now would send the rest twice. */
    record AwaitRepeats() implements Move {}

    private final SegmentReader reader;
    private final Lookup lookup;
    private final GtidStart gtidStart;

    public GenerationCrossing(SegmentReader reader) {
        this.reader = reader;
        this.lookup = new Lookup(reader);
        this.gtidStart = new GtidStart(reader);
    }

    /** @param asked the client's set; it has also been sent everything up to the end of {@code last} */
    public StartDecision byGtid(Segment last, Segment next, GtidSet asked) throws IOException {
        GtidSet has = asked.union(logged(last));
        Refusal refusal = refusalByGtid(
                last.servedName(), next.servedName(), next.generation().manifest(), has);
        return refusal != null ? refusal : gtidStart.enter(next, has, true);
    }

    /** @param startedThere the client's request named a place in the generation that ends with {@code last} */
    public StartDecision byPosition(Segment last, Segment next, boolean startedThere) throws IOException {
        if (!next.generation().manifest().continuous()) {
            return Refusal.historyBreak(last.servedName(), next.servedName());
        }
        Refusal refusal = startedThere
                ? refusalIfCutShort(last.servedName(), last.generation().manifest(), logged(last))
                : null;
        return refusal != null ? refusal : pastRepeats(next);
    }

    /** Finds the first new transaction in the generation that begins with {@code first}, or in a later one. */
    StartDecision pastRepeats(Segment first) throws IOException {
        for (Segment file = first; ; ) {
            Manifest manifest = file.generation().manifest();
            // Read before the index: once there is a next file, the index is final.
            Segment next = file.next();
            FileIndex index = reader.wholeIndex(file);
            Lookup.Found found = lookup.firstNotIn(file, index, manifest.inherited());
            Move move = found != null
                    ? new EnterAt(found.start())
                    : afterOnlyRepeats(
                            manifest, index.logged(), index.ending().transactionsEnd(), successor(file, next));
            if (move instanceof EnterAt enter) {
                return DumpStart.at(file, index.head(), new Position(file.servedName(), enter.offset()), false);
            }
            if (move instanceof AwaitRepeats) {
                return new StartDecision.Wait("the new source's first transactions are still arriving");
            }
            file = requireNonNull(next);
        }
    }

    /** For a file that holds no new transaction. {@code logged} is what its source had logged by the file's end. */
    static Move afterOnlyRepeats(Manifest manifest, GtidSet logged, long transactionsEnd, Successor successor) {
        return switch (successor) {
            case CONTINUATION -> new TryNextFile();
            case BREAK -> new EnterAt(transactionsEnd);
            case NONE -> manifest.unrepeated(logged).isEmpty() ? new EnterAt(transactionsEnd) : new AwaitRepeats();
        };
    }

    /**
     * A second failover may end a generation before it has repeated everything. A client that started in that
     * generation may or may not have the rest, and crossing would skip it.
     */
    static @Nullable Refusal refusalIfCutShort(String lastFile, Manifest ended, GtidSet logged) {
        GtidSet unsent = ended.unrepeated(logged);
        return unsent.isEmpty() ? null : Refusal.cutShort(lastFile, unsent);
    }

    static @Nullable Refusal refusalByGtid(String lastFile, String nextFile, Manifest next, GtidSet has) {
        if (next.continuous()) {
            return GtidStart.refusalIfMissing(has, next.inherited().union(next.unlogged()));
        }
        // After a break the new source may use its own GTIDs again, and a client that has some would skip those
        // transactions. Any other client can reconnect, and is then answered as the new source would answer it.
        return has.from(next.uuid()).isEmpty()
                ? Refusal.temporary("an admin began a new generation")
                : Refusal.historyBreak(lastFile, nextFile);
    }

    /** A damaged file on the disk may have an index that ends early, and its client has been sent no more than that. */
    private GtidSet logged(Segment last) throws IOException {
        return last.place().isOnDisk()
                ? reader.index(last).logged()
                : reader.facts(last).logged();
    }

    private static Successor successor(Segment file, @Nullable Segment next) {
        if (next == null) {
            return Successor.NONE;
        }
        return next.generation().equals(file.generation())
                        || next.generation().manifest().continuous()
                ? Successor.CONTINUATION
                : Successor.BREAK;
    }
}
