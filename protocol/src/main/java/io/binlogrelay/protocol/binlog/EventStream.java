package io.binlogrelay.protocol.binlog;

import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Events one after another, from a file or from inside a compressed transaction. No large one is ever held whole. */
public interface EventStream {
    /** The next event, or of a large one its first 256 KiB; null at the end. The view is valid until the next call. */
    @Nullable
    EventView next() throws IOException;

    /** The bytes of the current event that its view lacks. Call at most once for each event. */
    InputStream rest();

    Checksum checksum();
}
