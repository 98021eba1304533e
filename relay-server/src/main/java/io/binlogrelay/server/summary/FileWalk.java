package io.binlogrelay.server.summary;

import io.binlogrelay.server.changes.ChangeReader;
import io.binlogrelay.server.changes.TransactionChanges;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Goes through one file: by its summary as far as that is sound, and through its transactions from there on, which extends
 * the summary. Waits for the disk. Not thread-safe.
 */
public final class FileWalk {
    /** Gets every transaction of the file once: as part of a span, or else by itself. */
    public interface Visitor {
        /** Returns false if it needs the span's transactions one by one. */
        boolean take(Span span);

        /** Returns false to end the walk. */
        boolean take(TransactionChanges transaction);
    }

    private final BinlogStore store;
    private final Segment file;
    private final Pace pace;
    private final SegmentReader reader;

    /** How far the binlog has been gone through; 0 before the first step. */
    private long offset;

    private long summaryPosition;

    /** Null while the saved spans last. */
    private Span.@Nullable Builder open;

    /** A full span that ends in a block that is still growing. */
    private @Nullable Span waiting;

    private boolean saved = true;

    public FileWalk(BinlogStore store, Segment file, Pace pace) {
        this.store = store;
        this.file = file;
        this.pace = pace;
        this.reader = new PacedReader(store.reader(), pace);
    }

    /**
     * Goes on to the index's end. It may be called again with a later index, unless it has failed or been ended, or the
     * file has been repaired.
     *
     * @return false if the visitor has ended the walk
     */
    public boolean walk(FileIndex index, Visitor visitor) throws IOException {
        offset = Math.max(offset, index.head().end());
        EventCursor cursor = reader.events(file, index, offset);
        ChangeReader changes =
                new ChangeReader(cursor, file.servedName(), index.head().description());
        try (SummaryFile summary = new SummaryFile(store.summaryOf(file), index, summaryPosition)) {
            boolean whole = (open != null || followSummary(summary, cursor, changes, visitor))
                    && extendSummary(summary, index, cursor, changes, visitor);
            summaryPosition = summary.position();
            return whole;
        }
    }

    /** False if what this walk added to the summary could not be saved. */
    public boolean isSaved() {
        return saved;
    }

    long offset() {
        return offset;
    }

    private boolean followSummary(SummaryFile summary, EventCursor cursor, ChangeReader changes, Visitor visitor)
            throws IOException {
        for (Span span = summary.next(offset); span != null; span = summary.next(offset)) {
            pace.reached(file, offset);
            if (!span.complete() || !visitor.take(span)) {
                cursor.seek(offset);
                for (TransactionChanges each = changes.next(span.end());
                        each != null;
                        each = changes.next(span.end())) {
                    if (!visitor.take(each)) {
                        return false;
                    }
                }
            }
            offset = span.end();
        }
        return true;
    }

    private boolean extendSummary(
            SummaryFile summary, FileIndex index, EventCursor cursor, ChangeReader changes, Visitor visitor)
            throws IOException {
        open = open != null ? open : new Span.Builder(offset);
        saveWaiting(summary);
        cursor.seek(offset);
        for (TransactionChanges each = changes.next(index.end()); each != null; each = changes.next(index.end())) {
            offset = cursor.end();
            open.add(each);
            if (open.isFullAt(offset)) {
                waiting = open.endAt(offset);
                open = new Span.Builder(offset);
                saveWaiting(summary);
            }
            if (!visitor.take(each)) {
                return false;
            }
        }
        offset = index.end();
        // A file that is smaller than one span is read as quickly as a summary, and gets none.
        if (summary.canHold(offset) && file.endsAt(offset) && offset > open.start() && offset >= Span.MIN_BYTES) {
            saved &= summary.add(open.endAt(offset));
            open = new Span.Builder(offset);
        }
        return true;
    }

    private void saveWaiting(SummaryFile summary) {
        if (waiting != null && summary.canHold(waiting.end())) {
            saved &= summary.add(waiting);
            waiting = null;
        }
    }
}
