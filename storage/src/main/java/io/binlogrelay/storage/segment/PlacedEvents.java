package io.binlogrelay.storage.segment;

import io.binlogrelay.protocol.binlog.EventView;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Events of a file one after another, each with its place there: all of them, or those that a filter leaves. */
public interface PlacedEvents {
    /** The next event, or of a large one its first 256 KiB; null at the end. */
    @Nullable
    EventView next() throws IOException;

    /** Where the event last returned starts. */
    long start();
}
