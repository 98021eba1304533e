package io.binlogrelay.server.search;

import io.binlogrelay.server.access.NameCase;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.changes.Change;
import io.binlogrelay.server.changes.TransactionChanges;
import io.binlogrelay.storage.segment.Generation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A search's tables and its caller's filter, as they apply to one generation. Not thread-safe. */
final class Sight {
    private static final int MAX_REMEMBERED = 8192;
    private static final String WITHHELD = "(the text may name other tables, and is withheld)";

    private enum Verdict {
        HIDDEN,
        SHOWN,
        WANTED
    }

    private final TableFilter allowed;
    private final TableFilter wanted;
    private final NameCase names;
    private final UnmatchedPatterns unmatched;
    private final Map<TableName, Verdict> verdicts = new HashMap<>();

    Sight(Criteria criteria, Generation generation, UnmatchedPatterns unmatched) {
        this.unmatched = unmatched;
        this.allowed = criteria.allowed();
        this.wanted = new TableFilter(criteria.tables(), Set.of(), TableFilter.Unfilterable.STOP);
        this.names = NameCase.of(generation.variables());
    }

    boolean isRestricted() {
        return allowed.restricts();
    }

    boolean shows(TableName table) {
        return verdict(table) != Verdict.HIDDEN;
    }

    boolean wants(TableName table) {
        return verdict(table) == Verdict.WANTED;
    }

    /** Holds a table of the range against the patterns that are still unmatched. */
    void meet(TableName table) {
        if (!unmatched.isEmpty()) {
            verdict(table);
        }
    }

    /** One spelling for a table that DDL may write in any case. */
    TableName canonical(TableName table) {
        return names == NameCase.SENSITIVE
                ? table
                : new TableName(names.fold(table.database()), names.fold(table.table()));
    }

    /** What the caller may know of a transaction. With a filter, its size is that of the caller's own rows. */
    TransactionChanges view(TransactionChanges whole) {
        if (!isRestricted()) {
            return whole;
        }
        boolean withholds = false;
        for (Change change : whole.changes()) {
            withholds |= !change.operation().hasRows() && !shows(change.table());
        }
        List<Change> shown = new ArrayList<>();
        long bytes = 0;
        for (Change change : whole.changes()) {
            if (shows(change.table())) {
                String text = withholds && change.text() != null ? WITHHELD : change.text();
                shown.add(new Change(change.table(), change.operation(), change.rows(), change.rowBytes(), text));
                bytes += change.rowBytes();
            }
        }
        return new TransactionChanges(whole.file(), whole.start(), bytes, whole.head(), shown);
    }

    private Verdict verdict(TableName table) {
        if (!allowed.restricts() && !wanted.restricts()) {
            return Verdict.WANTED;
        }
        Verdict verdict = verdicts.get(table);
        if (verdict == null) {
            verdict = !lets(allowed, table) ? Verdict.HIDDEN : lets(wanted, table) ? Verdict.WANTED : Verdict.SHOWN;
            if (verdict != Verdict.HIDDEN && !table.table().isEmpty()) {
                unmatched.meet(table, names);
            }
            if (verdicts.size() == MAX_REMEMBERED) {
                verdicts.clear();
            }
            verdicts.put(table, verdict);
        }
        return verdict;
    }

    /** By the rules of a filtered stream. So DROP DATABASE is found by the name of any table that it could have held. */
    private boolean lets(TableFilter filter, TableName table) {
        if (table.equals(Change.NO_TABLE)) {
            return !filter.restricts();
        }
        return table.table().isEmpty() ? filter.allowsDatabase(table.database(), names) : filter.allows(table, names);
    }
}
