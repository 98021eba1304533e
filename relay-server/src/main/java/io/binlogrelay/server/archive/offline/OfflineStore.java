package io.binlogrelay.server.archive.offline;

import io.binlogrelay.server.archive.follow.Follower;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.ledger.LocalLedger;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A store for a command, with as much of the archive as the command was given the means to read. For one thread. */
public final class OfflineStore implements Closeable {
    /** Opens the bucket, when the first object is needed. */
    public interface Sessions {
        BucketSession open() throws IOException;
    }

    private static final int MAX_ROUNDS_IN_ONE_FILE = 3;
    private static final String BUCKET_ALONE = "--archive reads the bucket alone";

    private final BinlogStore store;
    private final LocalLedger ledger;
    private final boolean temporary;
    private final List<String> notes = new ArrayList<>();
    private @Nullable ArchiveOnDemand archive;
    private @Nullable String earlyEnd;

    private OfflineStore(BinlogStore store, Disk disk, Path dir, boolean temporary) {
        this.store = store;
        this.temporary = temporary;
        this.ledger = new LocalLedger(store, disk, dir, temporary);
    }

    /** The files in a data folder, on which a relay may be running. */
    public static OfflineStore onDisk(Disk disk, Path dir) throws IOException {
        OfflineStore opened = new OfflineStore(BinlogStore.openReadOnly(disk, dir), disk, dir, false);
        if (opened.ledger.namesEarlierFiles()) {
            opened.notes.add(
                    "The files before %s are only in the archive, and were not searched. To read them, give --config FILE, with its [archive]"
                            .formatted(opened.store.view().segments().get(0)));
        }
        if (opened.ledger.hasRestoringMark()) {
            opened.noteRestoring();
        }
        return opened;
    }

    /** As {@link #onDisk}, with the earlier files that the folder knows to be archived. It makes no request. */
    public static OfflineStore withArchive(Disk disk, Path dir, Sessions sessions) throws IOException {
        // The ledger is read after the folder. A relay records a file before it removes it, so none falls between.
        OfflineStore opened = new OfflineStore(BinlogStore.openReadOnly(disk, dir), disk, dir, false);
        try {
            opened.attach(disk, sessions);
            opened.noteWhatTheFolderLacks();
            return opened;
        } catch (IOException | RuntimeException e) {
            opened.close();
            throw e;
        }
    }

    /**
     * Rebuilds the newest files from the bucket, and lists the others. Closing the session from another thread makes it fail
     * soon.
     *
     * @param dir an empty, private folder, since those files are not encrypted there. The caller removes it
     * @param session the caller closes it, after the store
     */
    public static OfflineStore fromBucket(Disk disk, Path dir, BucketSession session) throws IOException {
        OfflineStore opened = null;
        try {
            opened = new OfflineStore(BinlogStore.open(disk, dir), disk, dir, true);
            opened.attach(disk, () -> session);
            opened.follow(session);
            return opened;
        } catch (IOException e) {
            OfflineStore failed = opened;
            try (failed) {
                throw NeededRoom.explain(e, disk, dir, session.contents());
            }
        }
    }

    public BinlogStore store() {
        return store;
    }

    /** Whether a read may need the bucket. */
    public boolean hasArchive() {
        return archive != null;
    }

    /** What an answer from this store may lack, in sentences without a full stop. They include the {@link #earlyEnd}. */
    public List<String> notes() {
        return List.copyOf(notes);
    }

    /** For an answer that depends on where the store ends: a sentence if the bucket may go further, or else none. */
    public List<String> notesOnItsEnd() {
        StoreView view = store.view();
        return archive == null || temporary || earlyEnd != null || view.isEmpty()
                ? List.of()
                : List.of(
                        "The data folder ends at %s, committed %s. If its relay has stopped or fallen behind, another may have archived more. %s"
                                .formatted(view.end(), view.endTime(), BUCKET_ALONE));
    }

    /** A sentence on why the store ends before the archive does; null if it does not. */
    public @Nullable String earlyEnd() {
        return earlyEnd;
    }

    /** Where an operator finds the file: its path, or the URL of its object or parts. */
    public String whereIs(Segment file) throws IOException {
        return archive != null && (temporary || archive.standsInFor(file))
                ? archive.urlOf(file)
                : store.pathOf(file).toString();
    }

    @Override
    public void close() throws IOException {
        try (store;
                ledger) {
            if (archive != null) {
                archive.close();
            }
        }
    }

    private void attach(Disk disk, Sessions sessions) throws IOException {
        archive = new ArchiveOnDemand(store, disk, ledger, sessions);
        store.archiveMoves().attach(archive);
        ledger.load();
    }

    private void noteWhatTheFolderLacks() {
        StoreView view = store.view();
        if (view.isEmpty()) {
            return;
        }
        Segment oldest = view.segments().get(0);
        if (!ledger.isJoined()
                && (oldest.generation().number() > 1
                        || KeyName.of(oldest.name()).number() > 1)) {
            notes.add("The data folder does not say what the archive holds, so no file before %s was searched. %s"
                    .formatted(oldest, BUCKET_ALONE));
        }
        List<Segment> missing = view.damaged().stream()
                .filter(file -> file.place() == Place.MISSING)
                .toList();
        if (!missing.isEmpty()) {
            notes.add("The data folder knows of no archived copy of %s%s, and the bucket was not asked. %s"
                    .formatted(
                            missing.get(0),
                            missing.size() > 1 ? " and " + (missing.size() - 1) + " more" : "",
                            BUCKET_ALONE));
        }
        if (ledger.isRestoring()) {
            noteRestoring();
        }
    }

    private void noteRestoring() {
        endsEarly("The data folder ends at %s, and is still being filled from the archive. %s"
                .formatted(store.view().end(), BUCKET_ALONE));
    }

    private void follow(BucketSession session) throws IOException {
        Follower follower = new Follower(session.contextOf(store, ledger));
        // While a relay ships, every round may find a little more of the newest file.
        for (int inOneFile = 0; inOneFile < MAX_ROUNDS_IN_ONE_FILE; ) {
            Segment before = store.view().isEmpty() ? null : store.view().active();
            if (!follower.round()) {
                break;
            }
            inOneFile = store.view().active().equals(before) ? inOneFile + 1 : 0;
        }
        StoreView view = store.view();
        if (view.isEmpty()) {
            throw new IOException(session.url()
                    + " holds no binlog, and there is no data folder with any. Check archive.url and data_dir");
        }
        notes.add(
                "This is from the archive alone, by the history of server_id %d, which was read up to %s, committed %s"
                        .formatted(ledger.followed(), view.end(), view.endTime()));
        String obstacle = follower.obstacle();
        if (obstacle != null) {
            // What follows the first sentence is advice for a relay.
            endsEarly("The archive can be read only up to %s: %s. 'verify --archive' names what is missing"
                    .formatted(view.end(), obstacle.replaceFirst("\\. (If|To) .*", "")));
        }
    }

    private void endsEarly(String sentence) {
        earlyEnd = sentence;
        notes.add(sentence);
    }
}
