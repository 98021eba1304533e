package io.binlogrelay.server.archive.object;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.storage.index.Block;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OverlappedRequestsTest {
    private static final Executor NEW_THREADS = request -> new Thread(request).start();

    /** Four pieces, so that each of the two buffers is used again. */
    private final SampleFile file = new SampleFile(3 * Pieces.PIECE_BYTES + 1, Block.MAX_BYTES);

    private final FakeBucket bucket = new FakeBucket(InstantSource.system());

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void keepsTheBytesWhetherOrNotAThreadIsFree(boolean free) throws IOException {
        Executor threads = free ? NEW_THREADS : ObjectReader.NO_THREADS;
        ByteArrayOutputStream read = new ByteArrayOutputStream();

        ObjectReader.open(bucket, AgeKeys.NONE, write(threads)).stream(0, threads, read::write);

        assertThat(Arrays.mismatch(read.toByteArray(), file.bytes())).isEqualTo(-1);
    }

    @Test
    void failsAndAbortsWhenAnotherThreadCannotSendItsPiece() throws IOException {
        bucket.hook(request -> {
            if (request.verb().name().equals("PIECE")) {
                throw new BucketException("throttled", null);
            }
        });

        assertThatThrownBy(() -> write(NEW_THREADS))
                .isInstanceOf(BucketException.class)
                .hasMessage("throttled");
        assertThat(bucket.keys()).isEmpty();
        assertThat(bucket.unfinished()).isEmpty();
    }

    @Test
    void aQueueThatStandsStillKeepsNoResult() throws IOException {
        List<Runnable> queue = new ArrayList<>();

        WeakReference<byte[]> result = new WeakReference<>(new Beside<>(queue::add, () -> new byte[1]).result());
        System.gc();

        assertThat(result.get()).isNull();
        assertThat(queue).hasSize(1);
    }

    private StoredObject write(Executor threads) throws IOException {
        try (ObjectWriter writer = new ObjectWriter(bucket, AgeKeys.NONE, "f", true)) {
            writer.sendOn(threads);
            file.addTo(writer);
            return writer.finish(file.trailer());
        }
    }
}
