package io.binlogrelay.server.search;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TablePattern;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.changes.TransactionChanges;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A store that follows a model log, and searches of it with their results as short texts. */
final class SearchRig {
    static final Criteria ALL = tables();

    final FakeDisk disk = new FakeDisk();
    final ModelMirror mirror = new ModelMirror(disk);
    final ModelLog log = new ModelLog(1, new Random(1));
    final List<TransactionChanges> matches = new ArrayList<>();
    Coverage coverage;

    /** Of binlogs, in the last search. */
    int blocksRead;

    SearchRig() {
        disk.sabotageReads((operation, path) -> {
            blocksRead += path.toString().matches(".*\\.\\d+") && operation.equals("read") ? 1 : 0;
        });
    }

    static Criteria tables(String... patterns) {
        return new Criteria(patterns(patterns), null, null, TableFilter.NONE);
    }

    static Set<TablePattern> patterns(String... patterns) {
        return Stream.of(patterns).map(TablePattern::parse).collect(Collectors.toSet());
    }

    static TableFilter only(String... patterns) {
        return new TableFilter(patterns(patterns), Set.of(), TableFilter.Unfilterable.STOP);
    }

    SearchRig follow() throws IOException {
        mirror.follow(log);
        return this;
    }

    /** Each transaction's GTID number and its changes. */
    List<String> find(Criteria criteria, long minRows, Operation... operations) throws IOException {
        matches.clear();
        coverage = new Finder(Set.of(operations), minRows, Long.MAX_VALUE, matches::add)
                .find(search(criteria))
                .coverage();
        return matches.stream().map(SearchRig::describe).toList();
    }

    List<String> find(String table) throws IOException {
        return find(tables(table), 0);
    }

    Top.Result top(Criteria criteria, int largest) throws IOException {
        return new Top(true, largest).count(search(criteria));
    }

    /** As a command does, so that no block is in memory. */
    Search search(Criteria criteria) throws IOException {
        BinlogStore store = BinlogStore.openReadOnly(disk, ModelMirror.DIR);
        blocksRead = 0;
        return new Search(store, criteria, Pace.NONE);
    }

    private static String describe(TransactionChanges transaction) {
        Gtid gtid = transaction.head().gtid();
        return transaction.changes().stream()
                .map(change -> change.operation().label() + " " + Wording.name(change.table()) + " "
                        + Objects.toString(change.text(), "" + change.rows()))
                .collect(Collectors.joining(", ", (gtid == null ? 0 : gtid.number()) + ": ", ""));
    }
}
