package io.binlogrelay.server.undo;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** The {@link Fingerprint}s of a transaction's row images. They are on disk, and come back a batch at a time. */
final class FingerprintFile implements Closeable {
    /** 16 MiB. The later binlog is read once for each batch. */
    static final int BATCH = 1 << 21;

    private final Path path;
    private final DataOutputStream out;
    private long count;
    private long last;

    FingerprintFile(Path path) throws IOException {
        this.path = path;
        this.out = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(path)));
    }

    void add(long fingerprint) throws IOException {
        // Both images of most updates have the same key.
        if (count == 0 || fingerprint != last) {
            out.writeLong(fingerprint);
            last = fingerprint;
            count++;
        }
    }

    long batches() {
        return (count + BATCH - 1) / BATCH;
    }

    /** Sorted. */
    long[] batch(long number) throws IOException {
        out.flush();
        long[] batch = new long[(int) Math.min(BATCH, count - number * BATCH)];
        try (DataInputStream in = new DataInputStream(new BufferedInputStream(Files.newInputStream(path)))) {
            in.skipNBytes(number * BATCH * Long.BYTES);
            for (int i = 0; i < batch.length; i++) {
                batch[i] = in.readLong();
            }
        }
        Arrays.sort(batch);
        return batch;
    }

    @Override
    public void close() throws IOException {
        out.close();
    }
}
