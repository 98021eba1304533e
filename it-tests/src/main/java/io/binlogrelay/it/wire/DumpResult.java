package io.binlogrelay.it.wire;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that a dump gave.
 *
 * @param error null when it ended with EOF or a close
 * @param closed whether the connection ended with neither EOF nor an error
 */
public record DumpResult(List<Event> events, @Nullable ServerException error, boolean closed) {
    /** 0 without an error. */
    public int errorCode() {
        return error == null ? 0 : error.code();
    }

    public String errorMessage() {
        return error == null ? "" : String.valueOf(error.getMessage());
    }

    public List<Transaction> transactions() {
        return Transaction.split(events);
    }
}
