package io.binlogrelay.server.config;

import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TablePattern;
import java.util.Set;

/** The keys of an account that say what it may read of the binlog. */
final class AccessSchema {
    private AccessSchema() {}

    static Access read(Section account) {
        return new Access(
                !account.has("dump") || account.flag("dump"),
                new TableFilter(
                        Set.copyOf(account.list("tables", TablePattern::parse)),
                        Set.copyOf(account.list("exclude_tables", TablePattern::parse)),
                        account.choice("unfilterable", TableFilter.Unfilterable.STOP)));
    }
}
