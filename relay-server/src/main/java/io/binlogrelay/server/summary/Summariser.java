package io.binlogrelay.server.summary;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.changes.TransactionChanges;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the summary up with what the relay stores, from the file that was active at its start. It reads behind the writer,
 * which knows nothing of it. What it has not got to, or gives up on, is left to the next search. For one thread.
 */
public final class Summariser {
    private static final Logger LOG = LoggerFactory.getLogger(Summariser.class);

    private static final FileWalk.Visitor NOBODY = new FileWalk.Visitor() {
        @Override
        public boolean take(Span span) {
            return true;
        }

        @Override
        public boolean take(TransactionChanges transaction) {
            return true;
        }
    };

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

    /** Goes on to where the store ends now, so that it returns even if it cannot keep up. */
    public void catchUp() {
        StoreView view = store.view();
        if (view.isEmpty()) {
            return;
        }
        Segment next = file != null ? file : view.segments().get(0);
        while (true) {
            if (!next.equals(file)) {
                file = next;
                walk = null;
                givenUp = false;
            }
            boolean closed = !next.equals(view.active());
            if (!givenUp && !next.isPurged() && next.damage() == null) {
                step(next, closed);
            }
            if (!closed) {
                return;
            }
            next = requireNonNull(next.next());
        }
    }

    private void step(Segment segment, boolean closed) {
        FileWalk going = walk == null || segment.repairs() != repairs ? new FileWalk(store, segment, pace) : walk;
        repairs = segment.repairs();
        walk = null;
        try {
            if (segment.size() - (closed ? 0 : going.offset()) >= Span.MIN_BYTES) {
                going.walk(store.reader().index(segment), NOBODY);
            }
            walk = going;
        } catch (IOException e) {
            // The reader has marked any damage, and the syncer reports that.
            LOG.debug("Could not summarise {}: {}", segment, e.toString());
        } catch (CancellationException e) {
            throw e;
        } catch (RuntimeException e) {
            givenUp = true;
            LOG.error("Cannot summarise the tables of {}; streams are not affected", segment, e);
        }
    }
}
