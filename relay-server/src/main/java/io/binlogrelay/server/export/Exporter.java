package io.binlogrelay.server.export;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventEdits;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.TransactionTracker;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.history.BinlogFileWriter;
import io.binlogrelay.server.history.Stretch;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.verify.Verifier;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Copies an {@link ExportRange} into {@link ExportFiles}, an event at a time. A skipped transaction becomes an empty one
 * under its own GTID: with a hole in gtid_executed the restored server would fetch the accident again from its next source.
 */
public final class Exporter {
    /**
     * @param transactions with the emptied ones
     * @param gtids of those transactions
     * @param emptied how many of them were skipped
     */
    public record Result(
            List<String> files, long sizeBytes, long transactions, GtidSet gtids, long emptied, List<String> notes) {}

    private final BinlogStore store;
    private final ExportRange range;
    private final ExportFiles files;
    private final Verifier.Progress progress;
    private final XaPairs xa;
    private final long totalBytes;

    private GtidSet written = GtidSet.EMPTY;
    private long doneBytes;
    private long transactions;
    private long emptied;

    /** The place of an Incident event outside any transaction, until one that the backup has shows it to be older. */
    private @Nullable Position incident;

    private Exporter(BinlogStore store, ExportRange range, ExportFiles files, Verifier.Progress progress) {
        this.store = store;
        this.range = range;
        this.files = files;
        this.progress = progress;
        this.xa = new XaPairs(store);
        this.totalBytes = range.stretches().stream()
                .mapToLong(stretch -> stretch.to() - stretch.from())
                .sum();
    }

    /** After a failure the folder holds a part of the export, which the caller must remove. */
    public static Result write(
            BinlogStore store, ExportRange range, ExportFiles.Folder folder, Verifier.Progress progress)
            throws IOException {
        try (ExportFiles files = new ExportFiles(folder)) {
            return new Exporter(store, range, files, progress).write();
        }
    }

    /** Its GTID, or else its place. */
    static String nameOf(Lookup.Found transaction) {
        return Objects.toString(transaction.head().gtid(), transaction.segment() + ":" + transaction.start());
    }

    private Result write() throws IOException {
        for (Stretch stretch : range.stretches()) {
            copy(stretch);
            doneBytes += stretch.to() - stretch.from();
        }
        refuseIncident();
        List<String> notes = new ArrayList<>(range.notes());
        if (transactions == 0) {
            // So that a script's mysqlbinlog finds a file.
            begin(range.stretches().get(range.stretches().size() - 1));
            notes.add("The range is empty, so there is nothing to apply");
        }
        files.finish();
        notes.addAll(xa.notes());
        if (files.serverVersions().size() > 1) {
            notes.add("The files are from MySQL %s. Use the mysqlbinlog of the newest, and a server that is no older"
                    .formatted(String.join(" and ", files.serverVersions())));
        }
        if (!written.isEmpty() && written.count() < transactions) {
            notes.add(
                    "Only some transactions have a GTID. The server needs gtid_mode=ON_PERMISSIVE or OFF_PERMISSIVE to take both kinds");
        }
        return new Result(files.names(), files.sizeBytes(), transactions, written, emptied, notes);
    }

    private void copy(Stretch stretch) throws IOException {
        Segment file = stretch.file();
        EventCursor events = store.reader().events(file, stretch.from());
        EventCursor ahead = store.reader().events(file, stretch.from());
        TransactionTracker tracker = new TransactionTracker();
        GtidSet.Builder gtids = new GtidSet.Builder();
        BinlogFileWriter out = null;
        boolean copying = false;
        try {
            while (events.end() < stretch.to()) {
                EventView event = requireNonNull(events.next());
                progress.advance(file.servedName(), doneBytes + events.start() - stretch.from(), totalBytes);
                TransactionTracker.Role role = tracker.accept(event, events.checksum());
                if (role == TransactionTracker.Role.BEGINS) {
                    Lookup.Found transaction = new Lookup.Found(file, events.start(), event.transactionHead());
                    copying = admit(stretch, transaction, gtids);
                    if (copying) {
                        out = out != null ? out : begin(stretch);
                        copying = !xa.empties(transaction, ahead, isSkipped(transaction));
                        if (!copying) {
                            writeEmpty(event, out);
                        }
                    }
                }
                if (event.type() == EventType.INCIDENT && (copying || role == TransactionTracker.Role.OUTSIDE)) {
                    incident = new Position(file.servedName(), events.start());
                    if (copying) {
                        refuseIncident();
                    }
                }
                if (copying) {
                    requireNonNull(out).copy(events, event);
                }
                copying &= tracker.inTransaction();
            }
        } catch (MalformedBinlogException e) {
            throw new BinlogFault(file.servedName(), events.start(), String.valueOf(e.getMessage()));
        }
        written = written.union(gtids.build());
    }

    /** Whether the transaction belongs in the export. If so, it is counted. */
    private boolean admit(Stretch stretch, Lookup.Found transaction, GtidSet.Builder gtids) throws ExportRefused {
        Gtid gtid = transaction.head().gtid();
        if (!stretch.holds(gtid)) {
            if (transactions == 0) {
                incident = null;
            }
            return false;
        }
        refuseIncident();
        transactions++;
        if (gtid != null) {
            gtids.add(gtid);
        }
        return true;
    }

    private boolean isSkipped(Lookup.Found transaction) {
        Gtid gtid = transaction.head().gtid();
        return gtid != null
                ? range.skipped().contains(gtid)
                : range.skippedAnonymous()
                        .contains(new Position(transaction.segment().servedName(), transaction.start()));
    }

    private BinlogFileWriter begin(Stretch stretch) throws IOException {
        return files.begin(
                store.reader().index(stretch.file()).head().description(),
                range.before().union(written));
    }

    private void writeEmpty(EventView gtid, BinlogFileWriter out) throws IOException {
        Checksum checksum = out.checksum();
        byte[] head = gtid.copy();
        EventEdits.setTransactionLength(
                head, gtid.length() + ArtificialEvents.beginBytes(checksum) + ArtificialEvents.commitBytes(checksum));
        byte[] nothing = {};
        out.write(Arrays.copyOf(head, gtid.bodyEnd(checksum)), nothing);
        out.write(ArtificialEvents.begin(gtid, 0, Checksum.NONE), nothing);
        out.write(ArtificialEvents.commit(gtid, 0, Checksum.NONE), nothing);
        emptied++;
    }

    private void refuseIncident() throws ExportRefused {
        if (incident != null) {
            throw new ExportRefused(
                    "The source logged an incident at %s: it made changes that its binlog lacks. Use a newer backup, or stop before it"
                            .formatted(incident));
        }
    }
}
