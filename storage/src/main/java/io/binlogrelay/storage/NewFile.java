package io.binlogrelay.storage;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.index.FileScanner;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import java.io.ByteArrayOutputStream;

/**
 * A file that the source has named. It stays in memory until its Format_description and Previous_gtids have arrived, so
 * that no file on disk lacks a head. Writer thread only.
 */
final class NewFile {
    private final Generation generation;
    private final String name;
    private final boolean adjacent;
    private final boolean changesBase;
    private final boolean numberedAnew;
    private final FileScanner scanner;

    /** The blocks that a large head has filled so far. */
    private final ByteArrayOutputStream full = new ByteArrayOutputStream();

    /**
     * @param adjacent as in {@link StoreWriter#beginFile}
     * @throws BinlogFault if the store cannot take a file of that name
     */
    NewFile(StoreView view, Generation generation, String name, boolean adjacent) throws BinlogFault {
        FileName parsed = FileName.parse(name);
        if (parsed == null) {
            throw new BinlogFault(name, 0, FileName.RULE);
        }
        this.generation = generation;
        this.name = name;
        this.adjacent = adjacent;
        this.changesBase = generation.equals(view.current())
                && !parsed.base()
                        .equals(requireNonNull(FileName.parse(view.active().name()))
                                .base());
        // When log_bin goes back to a base name of which the source has no file left, MySQL numbers from 1 again.
        this.numberedAnew = changesBase && view.hasPassed(parsed);
        String servedName = generation.servedName(name);
        if (numberedAnew && generation.number() == ServedName.MAX_GENERATION) {
            throw new BinlogFault(servedName, 0, ServedName.TOO_MANY_GENERATIONS);
        }
        if (!numberedAnew && view.find(servedName) != null) {
            throw new BinlogFault(servedName, 0, "the source went back to a file that is already stored");
        }
        this.scanner = new FileScanner(servedName, (block, bytes) -> full.write(bytes, 0, block.length()));
    }

    /** The generation that the file was named for. If it is {@link #numberedAnew}, it goes into the next one. */
    Generation generation() {
        return generation;
    }

    String name() {
        return name;
    }

    boolean adjacent() {
        return adjacent;
    }

    /** Whether this name, or one that follows it, is taken in its generation although the source is sound. */
    boolean numberedAnew() {
        return numberedAnew;
    }

    /** Whether the active file is of the same generation, and has another base name. */
    boolean changesBase() {
        return changesBase;
    }

    FileScanner scanner() {
        return scanner;
    }

    /** The whole file so far. */
    byte[] bytes(FileIndex head) {
        full.write(requireNonNull(head.lastBytes()), 0, head.last().length());
        return FileScan.withMagic(full.toByteArray(), full.size());
    }
}
