package io.binlogrelay.server.archive.object;

import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.bucket.BucketException;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Sends bytes as one object: in one request if they fit into a piece, else as a multipart upload. For one thread. */
final class Pieces {
    /** Two may be filled at once, so a small heap gets smaller ones. S3 takes none below 5 MiB. */
    static final int PIECE_BYTES =
            (int) Math.max(5, Math.min(16, (Runtime.getRuntime().maxMemory() >> 20) / 16)) << 20;

    /** S3's limit. */
    private static final int MAX_PIECES = 10_000;

    private final Bucket bucket;
    private final String key;
    private byte[] piece = new byte[16 * 1024];
    private int length;
    private int sent;
    private Bucket.@Nullable Upload upload;
    private Executor sender = ObjectReader.NO_THREADS;

    /** Gives back the piece once that has been sent. */
    private @Nullable Beside<byte[]> underWay;

    Pieces(Bucket bucket, String key) {
        this.bucket = bucket;
        this.key = key;
    }

    /** From now on a full piece is sent there while the next is filled. */
    void sendOn(Executor threads) {
        sender = threads;
    }

    void write(byte[] bytes, int from, int count) throws BucketException {
        int done = 0;
        while (done < count) {
            // A full piece waits for the next byte, so that the last one is never empty.
            if (length == PIECE_BYTES) {
                sendFull();
            } else if (length == piece.length) {
                piece = Arrays.copyOf(piece, Math.min(PIECE_BYTES, 4 * length));
            }
            int step = Math.min(count - done, piece.length - length);
            System.arraycopy(bytes, from + done, piece, length, step);
            length += step;
            done += step;
        }
    }

    /** Returns the object's size. */
    long finish() throws BucketException {
        long sizeBytes = (long) sent * PIECE_BYTES + length;
        if (upload == null) {
            bucket.put(key, piece, length);
        } else {
            awaitUnderWay();
            Bucket.Upload last = countPiece();
            last.add(piece, length);
            last.complete();
            upload = null;
        }
        return sizeBytes;
    }

    void abort() {
        Bucket.Upload unfinished = upload;
        upload = null;
        try {
            awaitUnderWay();
        } catch (BucketException | RuntimeException ignored) {
            // The wait is only so that no piece arrives after the abort.
        }
        if (unfinished != null) {
            try {
                unfinished.abort();
            } catch (BucketException | RuntimeException ignored) {
                // Expiry removes the uploads that are left unfinished.
            }
        }
    }

    private void sendFull() throws BucketException {
        byte[] free = awaitUnderWay();
        Bucket.Upload to = countPiece();
        byte[] full = piece;
        if (sender.equals(ObjectReader.NO_THREADS)) {
            to.add(full, PIECE_BYTES);
        } else {
            underWay = new Beside<>(sender, () -> {
                to.add(full, PIECE_BYTES);
                return full;
            });
            piece = free != null ? free : new byte[PIECE_BYTES];
        }
        length = 0;
    }

    /** Returns the piece that was under way, if one was. */
    private byte @Nullable [] awaitUnderWay() throws BucketException {
        Beside<byte[]> awaited = underWay;
        underWay = null;
        try {
            return awaited == null ? null : awaited.result();
        } catch (BucketException e) {
            throw e;
        } catch (IOException e) {
            throw new IllegalStateException("an upload reads no object", e);
        }
    }

    private Bucket.Upload countPiece() throws BucketException {
        if (sent == MAX_PIECES) {
            throw tooLarge(key, (((long) MAX_PIECES * PIECE_BYTES) >> 30) + " GiB");
        }
        if (upload == null) {
            upload = bucket.upload(key);
        }
        sent++;
        return upload;
    }

    static BucketException tooLarge(String key, String limit) {
        return new BucketException(
                "the archive's " + key + " would have more than " + limit
                        + ". Keep the source's binlog files smaller, by max_binlog_size and smaller transactions",
                null);
    }
}
