package io.binlogrelay.server.summary;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.changes.TransactionChanges;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the summary up with what the relay stores, from the file that was active at its start. It reads behind the writer,
 * which knows nothing of it. What it has not got to, or gives up on, is left to the next search. For one thread.
 */
public final class Summariser {
    private static final Logger LOG = LoggerFactory.getLogger(Summariser.class);

    private record Until(BooleanSupplier enough) implements FileWalk.Visitor {
        @Override
        public boolean take(Span span) {
            return true;
        }

        @Override
        public boolean take(TransactionChanges transaction) {
            return !enough.getAsBoolean();
        }
    }

    private final BinlogStore store;
    private final Pace pace;
    private @Nullable Segment file;

    /** Null before the first step in a file, and after a failure. */
    private @Nullable FileWalk walk;

    private int repairs;
    private boolean givenUp;

    public Summariser(BinlogStore store, Pace pace) {
        this.store = store;
        this.pace = pace;
        this.file = store.view().isEmpty() ? null : store.view().active();
    }

    /**
     * Goes on to where the store ends now, so that it returns even if it cannot keep up.
     *
     * @param enough ends it early, when the thread has other work. The next call goes on from the saved summary
     */
    public void catchUp(BooleanSupplier enough) {
        StoreView view = store.view();
        if (view.isEmpty()) {
            return;
        }
        Segment next = file != null ? file : view.localSegments().get(0);
        while (true) {
            if (!next.equals(file)) {
                file = next;
                walk = null;
                givenUp = false;
            }
            boolean closed = !next.equals(view.active());
            boolean passes = givenUp
                    || next.isPurged()
                    || next.place() != Place.LOCAL
                    || next.damage() != null
                    || step(next, closed, enough);
            if (!passes || !closed) {
                return;
            }
            next = requireNonNull(next.next());
        }
    }

    /** Returns false if it was ended early. */
    private boolean step(Segment segment, boolean closed, BooleanSupplier enough) {
        FileWalk going = walk == null || segment.repairs() != repairs ? new FileWalk(store, segment, pace) : walk;
        repairs = segment.repairs();
        walk = null;
        try {
            if (segment.size() - (closed ? 0 : going.offset()) >= Span.MIN_BYTES
                    && !going.walk(store.reader().index(segment), new Until(enough))) {
                return false;
            }
            walk = going;
        } catch (IOException e) {
            // The reader has marked any damage, and the syncer reports that.
            LOG.debug("Could not summarise {}: {}", segment, Reason.of(e));
        } catch (CancellationException e) {
            throw e;
        } catch (RuntimeException e) {
            givenUp = true;
            LOG.error("Cannot summarise the tables of {}; streams are not affected", segment, e);
        }
        return true;
    }
}
