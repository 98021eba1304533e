package io.binlogrelay.server.archive.ledger;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.storage.segment.FileName;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Completes the records that a relay wrote whose generation began at that file, or soon before. It did not know which GTIDs of
 * earlier files the Previous_gtids omits. In a history that has those earlier files, a client that lacks such a GTID would start
 * behind it. It waits for the disk.
 */
public final class EarlierGtids {
    private final FileLedger ledger;
    private final int generation;
    private final List<FileRecord> unlinked = new ArrayList<>();

    public EarlierGtids(FileLedger ledger, int generation) {
        this.ledger = ledger;
        this.generation = generation;
    }

    /** For records that have been put into the ledger, in any order. */
    public void note(List<FileRecord> records) {
        records.stream().filter(record -> record.previousFile() == null).forEach(unlinked::add);
    }

    /** Call it once the ledger has all records that can be found. */
    public void complete() throws IOException {
        unlinked.sort(
                Comparator.comparingLong(record -> KeyName.of(record.file()).number()));
        for (FileRecord first : unlinked) {
            FileName name = requireNonNull(FileName.parse(first.file()));
            FileRecord before =
                    name.number() == 0 ? null : ledger.record(generation, name.withNumber(name.number() - 1));
            // A GTID may be omitted by several files in a row.
            for (FileRecord record = first;
                    before != null
                            && record != null
                            && !record.facts()
                                    .previousGtids()
                                    .containsAll(before.facts().logged());
                    record = before.nextFile() == null ? null : ledger.record(generation, before.nextFile())) {
                before = record.after(before.facts().logged());
                ledger.put(generation, before);
            }
        }
    }
}
