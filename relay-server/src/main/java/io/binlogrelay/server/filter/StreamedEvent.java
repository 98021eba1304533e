package io.binlogrelay.server.filter;

import io.binlogrelay.server.reason.Reason;
import java.io.IOException;
import java.io.InputStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An edited event that is larger than a block. Its checksum, and the zstd frame of a compressed transaction, depend on all
 * that comes before, so it is made in order and piece by piece. It may hold native memory. For one thread at a time.
 */
public final class StreamedEvent implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(StreamedEvent.class);

    private final InputStream bytes;
    private final long start;
    private long offset;

    StreamedEvent(InputStream bytes, long start) {
        this.bytes = bytes;
        this.start = start;
        this.offset = start;
    }

    public long start() {
        return start;
    }

    /** How far it has got in the file. */
    public long offset() {
        return offset;
    }

    /** Waits for the disk. After a failure it can only be closed. */
    byte[] piece(long from, long to) throws IOException {
        bytes.skipNBytes(from - offset);
        byte[] piece = new byte[(int) (to - from)];
        offset = from + bytes.readNBytes(piece, 0, piece.length);
        return piece;
    }

    @Override
    public void close() {
        try {
            bytes.close();
        } catch (IOException e) {
            LOG.debug("Could not close a filtered event: {}", Reason.of(e));
        }
    }
}
