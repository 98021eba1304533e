package io.binlogrelay.server.undo;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.server.history.History;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.verify.Verifier;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;

/** One transaction on its way to being reversed: {@link #read}, {@link #lookAtLater}, {@link #write}. Not thread-safe. */
public final class Undo implements Closeable {
    private final History history;
    private final Lookup.Found transaction;
    private final RowSpool rows;
    private final FingerprintFile fingerprints;
    private final UndoneTransaction undone;

    /** @param scratch a private folder with room for the transaction, unpacked */
    public Undo(History history, Lookup.Found transaction, UndoScope scope, Path scratch) throws IOException {
        this.history = history;
        this.transaction = transaction;
        this.rows = new RowSpool(scratch.resolve("rows"));
        this.fingerprints = new FingerprintFile(scratch.resolve("fingerprints"));
        this.undone = new UndoneTransaction(transaction, scope, rows, fingerprints);
    }

    /** Returns the tables whose rows will be reversed, in the order in which the transaction first changed them. */
    public List<UndoneTable> read(Verifier.Progress progress) throws IOException {
        try {
            undone.read(history.reader(), progress);
        } catch (MalformedBinlogException e) {
            throw new UndoRefused("The transaction cannot be read: " + e.getMessage() + ". " + UndoRefused.RESTORE);
        }
        return undone.tables();
    }

    /** The first few tables that the transaction names and the scope leaves out. */
    public List<String> otherTables() {
        return undone.otherTables();
    }

    /** @throws UndoRefused for what no {@code --force} can make right */
    public LaterChanges.Findings lookAtLater(Verifier.Progress progress) throws IOException {
        return new LaterChanges(history, transaction, undone, progress).search(fingerprints);
    }

    /** The caller closes the stream. */
    public void write(OutputStream out, Instant now, Verifier.Progress progress) throws IOException {
        // The present source's id, because that is where the file will be applied.
        long serverId = requireNonNull(history.view().current()).manifest().serverId();
        new UndoFile(out, history.reader().index(transaction.segment()).head().description(), now, serverId)
                .write(rows, progress);
    }

    @Override
    public void close() throws IOException {
        try (rows) {
            fingerprints.close();
        }
    }
}
