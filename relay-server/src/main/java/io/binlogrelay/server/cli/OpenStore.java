package io.binlogrelay.server.cli;

import io.binlogrelay.server.archive.offline.BucketSession;
import io.binlogrelay.server.archive.offline.OfflineStore;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.segment.Segment;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The store that a command reads.
 *
 * @param temporary the folder that holds it; null for a data folder, as is {@code session}
 */
record OpenStore(
        OfflineStore offline,
        @Nullable PrivateFolder temporary,
        @Nullable BucketSession session) implements Closeable {
    OpenStore(OfflineStore ofDataFolder) {
        this(ofDataFolder, null, null);
    }

    /** Builds it in a temporary folder. */
    static OpenStore fromBucket(BucketSession session) throws IOException {
        PrivateFolder folder = null;
        try {
            folder = new PrivateFolder(PrivateFolder.systemTemporary(), "binlog-relay-archive-");
            Path dir = folder.path();
            return new OpenStore(
                    folder.keptDuring(() -> OfflineStore.fromBucket(new LocalDisk(), dir, session), session::close),
                    folder,
                    session);
        } catch (IOException | RuntimeException e) {
            PrivateFolder made = folder;
            try (made;
                    session) {
                throw e;
            }
        }
    }

    BinlogStore store() {
        return offline.store();
    }

    /** These notes, and then the store's. */
    List<String> withNotes(List<String> notes) {
        return Stream.concat(notes.stream(), offline.notes().stream()).toList();
    }

    /** A refusal or a fault, with what the operator should know about the store. */
    IOException explained(IOException failure) {
        String message = Reason.of(failure);
        // To a store that was opened beside a running relay, a file that the relay purges looks lost.
        for (Segment file : store().view().localSegments()) {
            if (Files.exists(store().pathOf(file))) {
                break;
            }
            if (file.damage() != null && message.contains(file.servedName()) && !offline.hasArchive()) {
                message = "The relay has purged %s meanwhile. Raise its retention limits before it purges more"
                        .formatted(file);
                break;
            }
        }
        List<String> sentences = new ArrayList<>(withNotes(List.of(message)));
        sentences.addAll(offline.notesOnItsEnd());
        return new IOException(String.join(". ", sentences), failure);
    }

    @Override
    public void close() throws IOException {
        try (temporary;
                session) {
            offline.close();
        }
    }
}
