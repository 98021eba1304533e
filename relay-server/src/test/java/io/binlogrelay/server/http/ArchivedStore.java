package io.binlogrelay.server.http;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Archive;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.CommitTimes;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Locale;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A store with three local files, and files called old.000001 and so on before them, in an archive with no bytes. */
public final class ArchivedStore implements Archive {
    static final long FILE_BYTES = 1000;
    static final Instant BEGUN = Instant.parse("2025-01-01T00:00:00Z");

    private final BinlogStore store;

    /** @param missing by a file's number */
    public ArchivedStore(BinlogStore store, int files, IntPredicate missing) throws IOException {
        this.store = store;
        Generation generation = requireNonNull(store.view().current());
        store.archiveMoves().attach(this);
        store.archiveMoves()
                .listEarlier(IntStream.rangeClosed(1, files)
                        .mapToObj(number -> new ArchivedFile(
                                generation,
                                name(number),
                                new SegmentLink(null, 0, BEGUN.plusSeconds(number)),
                                FILE_BYTES,
                                missing.test(number) ? Place.MISSING : Place.ARCHIVE))
                        .toList());
    }

    /** Three local files, to put an archive before. */
    public static BinlogStore local() throws IOException {
        ModelLog log = new ModelLog(1, new Random(1))
                .commitAny(5)
                .rotate()
                .commitAny(5)
                .rotate()
                .commitAny(5);
        return new ModelMirror(new FakeDisk()).follow(log).store();
    }

    static String name(int number) {
        return String.format(Locale.ROOT, "old.%06d", number);
    }

    /** A reader finds the file's object damaged. */
    void damage(int number) {
        Segment file = requireNonNull(store.view().find(name(number)));
        assertThatThrownBy(() -> store.reader().index(file)).isInstanceOf(BinlogFault.class);
    }

    @Override
    public boolean holds(Segment segment) {
        return segment.place() == Place.ARCHIVE;
    }

    @Override
    public FileFacts facts(Segment segment) {
        return new FileFacts(GtidSet.EMPTY, GtidSet.EMPTY, false, null, BEGUN);
    }

    @Override
    public CommitTimes commitTimes(Segment segment) {
        return new CommitTimes(0, 0);
    }

    @Override
    public FileIndex index(Segment segment) throws IOException {
        throw new BinlogFault(segment.servedName(), 0, "bad checksum");
    }

    @Override
    public @Nullable FileIndex indexInMemory(Segment segment) {
        return null;
    }

    @Override
    public void read(Segment segment, Block block, ByteBuffer into) throws IOException {
        index(segment);
    }

    @Override
    public boolean mayHaveEarlierFiles() {
        return false;
    }

    @Override
    public boolean takesRefetchedFile() {
        return false;
    }

    @Override
    public boolean mayYetGet(Segment segment) {
        return false;
    }
}
