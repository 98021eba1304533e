package io.binlogrelay.server.filter;

import org.jspecify.annotations.Nullable;

/** What outlasts one read of a file for one {@link Audience}, so that the next read, by any dump, need not do it again. */
public interface Kept {
    Kept NOTHING = new Kept() {};

    /** Of the transaction that starts there. */
    default @Nullable Plan plan(long start) {
        return null;
    }

    default void keep(long start, Plan plan) {}

    /** Hands over a stream of the event that starts there, and that has not got past the offset. */
    default @Nullable StreamedEvent takeStream(long eventStart, long offset) {
        return null;
    }

    /** Takes over the stream. */
    default void keep(StreamedEvent stream) {
        stream.close();
    }
}
