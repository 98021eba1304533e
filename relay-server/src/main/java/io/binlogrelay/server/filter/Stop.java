package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.gtid.Gtid;
import org.jspecify.annotations.Nullable;

/**
 * A transaction that cannot be filtered. Nothing of it is sent, and a dump that needs it ends there.
 *
 * @param found completes "it holds ..."; it names no table and quotes no statement
 * @param isStatement {@code unfilterable = "withhold"} would let the dump go on
 */
public record Stop(long start, long end, @Nullable Gtid gtid, String found, boolean isStatement)
        implements Plan.Outcome {
    /** For the client. The remedies come before the file's name, which may be long: MySQL cuts an error at 511 bytes. */
    public String message(String file) {
        return ("Transaction %s cannot be filtered for this account: it holds %s. To go on without it, %sstart at"
                        + " position %d. Or have the relay's operator %s. It is at %s:%d")
                .formatted(
                        gtid == null ? "ANONYMOUS" : gtid,
                        found,
                        gtid == null ? "" : "add that GTID to this client's set, or ",
                        end,
                        isStatement
                                ? "set unfilterable = \"withhold\" for the account, or change its tables"
                                : "lift the account's filter",
                        file,
                        start);
    }
}
