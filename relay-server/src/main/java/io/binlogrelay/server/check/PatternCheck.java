package io.binlogrelay.server.check;

import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.access.TablePattern;
import io.binlogrelay.server.archive.ledger.LocalLedger;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.LocalDisk;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Tries the accounts' table patterns on the store. A misspelt one is valid, and silently gives a reader too little or
 * too much. Takes no lock and writes nothing, so a relay may be running.
 */
public final class PatternCheck {
    /** A file of MySQL's default size, and some seconds of reading. */
    private static final long MAX_SEARCH_BYTES = 1L << 30;

    private static final CheckResult NOTHING_STORED =
            CheckResult.ok("the store names no table yet, so the table patterns were not tried; check again later");

    private record Entry(String user, boolean excludes, TablePattern pattern) {}

    private PatternCheck() {}

    /** Empty, and reads nothing, if no account has a pattern. */
    public static List<CheckResult> run(RelayConfig config) {
        return run(config, new LocalDisk(), MAX_SEARCH_BYTES);
    }

    static List<CheckResult> run(RelayConfig config, Disk disk, long maxBytes) {
        List<Entry> entries = entries(config.accounts());
        if (entries.isEmpty()) {
            return List.of();
        }
        try {
            if (disk.size(config.dataDir().resolve("format")) < 0) {
                return List.of(NOTHING_STORED);
            }
            try (BinlogStore store = BinlogStore.openReadOnly(disk, config.dataDir())) {
                Set<TablePattern> patterns =
                        entries.stream().map(Entry::pattern).collect(Collectors.toSet());
                return judge(
                        entries,
                        TableSearch.run(store, patterns, maxBytes),
                        store.view().localBytes(),
                        new LocalLedger(store, disk, config.dataDir(), false).namesEarlierFiles());
            }
        } catch (IOException e) {
            return List.of(CheckResult.warning(
                    "the table patterns were not tried, since the store cannot be read: " + Reason.of(e),
                    "run check as the service's user; if this stays, run verify on the data folder"));
        }
    }

    private static List<Entry> entries(List<Account> accounts) {
        List<Entry> entries = new ArrayList<>();
        for (Account account : accounts) {
            String user = account.login().user();
            account.access().filter().tables().forEach(pattern -> entries.add(new Entry(user, false, pattern)));
            account.access().filter().excluded().forEach(pattern -> entries.add(new Entry(user, true, pattern)));
        }
        entries.sort(Comparator.comparing(Entry::user)
                .thenComparing(Entry::excludes)
                .thenComparing(entry -> entry.pattern().toString()));
        return entries;
    }

    private static List<CheckResult> judge(
            List<Entry> entries, TableSearch.Result found, long storedBytes, boolean moreArchived) {
        if (found.unmatched().isEmpty()) {
            return List.of(CheckResult.ok("each table pattern matches a stored table"));
        }
        if (!found.sawTable() && !found.cutShort() && found.unreadableFiles() == 0 && !moreArchived) {
            return List.of(NOTHING_STORED);
        }
        String extent = extent(found, storedBytes)
                + (moreArchived ? "; older files are only in the archive, and were not searched" : "");
        return entries.stream()
                .filter(entry -> found.unmatched().contains(entry.pattern()))
                .map(entry -> warning(entry, found, extent))
                .toList();
    }

    private static CheckResult warning(Entry entry, TableSearch.Result found, String extent) {
        String text = "%s in %s of account %s matches no stored table (%s)"
                .formatted(entry.pattern(), entry.excludes() ? "exclude_tables" : "tables", entry.user(), extent);
        TableName similar = found.inOtherCase().get(entry.pattern());
        if (similar != null) {
            return CheckResult.warning(
                    text, "the store has " + similar + ", and the source tells upper from lower case: spell it so");
        }
        return CheckResult.warning(
                text,
                "check its spelling" + (entry.excludes() ? ", or it hides nothing" : "")
                        + ". A table that has not changed in what was searched is not found, and needs no fix");
    }

    private static String extent(TableSearch.Result found, long storedBytes) {
        if (!found.cutShort() && found.unreadableFiles() == 0) {
            return "searched all " + Units.formatSize(storedBytes);
        }
        return "searched %s of %s, newest files first%s"
                .formatted(
                        Units.formatSize(found.searchedBytes()),
                        Units.formatSize(storedBytes),
                        found.unreadableFiles() == 0 ? "" : "; unreadable files: " + found.unreadableFiles());
    }
}
