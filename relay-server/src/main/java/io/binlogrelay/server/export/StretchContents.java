package io.binlogrelay.server.export;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.history.Stretch;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Says what a stretch holds from its file's index, and reads only the blocks in which the answer lies. What concerns a
 * whole file needs no index, which for an archived file would cost a request.
 */
final class StretchContents {
    private final SegmentReader reader;
    private final Stretch stretch;
    private @Nullable FileIndex known;

    StretchContents(SegmentReader reader, Stretch stretch) {
        this.reader = reader;
        this.stretch = stretch;
    }

    /** Of the whole file. */
    FileFacts facts() throws IOException {
        return reader.facts(stretch.file());
    }

    FileHead head() throws IOException {
        return index().head();
    }

    GtidSet gtids() throws IOException {
        return inFileBefore(stretch.to()).minus(inFileBefore(stretch.from())).minus(stretch.repeats());
    }

    /** Whether the file has transactions, all with a GTID, and after them only its closing event. */
    boolean endsWithGtids() throws IOException {
        FileIndex index = index();
        return !index.gtids().isEmpty()
                && index.ending().lastEventStart() <= index.ending().transactionsEnd()
                && IntStream.range(0, index.blockCount())
                        .noneMatch(i -> index.block(i).summary().anonymous());
    }

    /** With the repeats. The offset lies between transactions. */
    GtidSet inFileBefore(long offset) throws IOException {
        if (offset <= Position.FIRST_OFFSET) {
            return GtidSet.EMPTY;
        }
        if (stretch.file().endsAt(offset)) {
            return facts().gtids();
        }
        FileIndex index = index();
        if (offset >= index.end() || offset <= index.head().end()) {
            return offset >= index.end() ? index.gtids() : GtidSet.EMPTY;
        }
        GtidSet whole = GtidSet.EMPTY;
        for (int i = 0; index.block(i).end() <= offset; i++) {
            whole = whole.union(index.block(i).summary().gtids());
        }
        GtidSet.Builder rest = new GtidSet.Builder();
        for (Lookup.Found found : touching(index.blockAt(offset))) {
            Gtid gtid = found.head().gtid();
            if (gtid != null && found.start() < offset) {
                rest.add(gtid);
            }
        }
        return whole.union(rest.build());
    }

    /** @param inBlock true for each block in which a wanted transaction may end */
    Lookup.@Nullable Found first(Predicate<Block.Summary> inBlock, Predicate<TransactionHead> wanted)
            throws IOException {
        FileIndex index = index();
        for (int i = 0; i < index.blockCount(); i++) {
            List<Lookup.Found> found = matches(index.block(i), inBlock, wanted);
            if (!found.isEmpty()) {
                return found.get(0);
            }
        }
        return null;
    }

    /** As {@link #first}. */
    Lookup.@Nullable Found last(Predicate<Block.Summary> inBlock, Predicate<TransactionHead> wanted)
            throws IOException {
        FileIndex index = index();
        for (int i = index.blockCount() - 1; i >= 0; i--) {
            List<Lookup.Found> found = matches(index.block(i), inBlock, wanted);
            if (!found.isEmpty()) {
                return found.get(found.size() - 1);
            }
        }
        return null;
    }

    private FileIndex index() throws IOException {
        known = known != null ? known : reader.wholeIndex(stretch.file());
        return known;
    }

    private List<Lookup.Found> matches(Block block, Predicate<Block.Summary> inBlock, Predicate<TransactionHead> wanted)
            throws IOException {
        if (block.end() <= stretch.from()
                || block.transactionStart() >= stretch.to()
                || !inBlock.test(block.summary())) {
            return List.of();
        }
        return touching(block).stream()
                .filter(found -> found.start() >= stretch.from() && found.start() < stretch.to())
                .filter(found -> stretch.holds(found.head().gtid()) && wanted.test(found.head()))
                .toList();
    }

    /** The transactions that have a byte in the block. */
    private List<Lookup.Found> touching(Block block) throws IOException {
        List<Lookup.Found> found = new ArrayList<>();
        EventCursor events = reader.events(stretch.file(), index(), block.transactionStart());
        while (events.end() < block.end()) {
            EventView event = requireNonNull(events.next());
            if (EventType.beginsTransaction(event.type())) {
                found.add(new Lookup.Found(stretch.file(), events.start(), event.transactionHead()));
            }
            // A transaction that began in an earlier block may be huge.
            events.seek(Math.max(events.end(), block.firstEvent()));
        }
        return found;
    }
}
