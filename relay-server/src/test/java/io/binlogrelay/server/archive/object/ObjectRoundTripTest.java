package io.binlogrelay.server.archive.object;

import static io.binlogrelay.server.archive.object.SampleFile.asListed;
import static io.binlogrelay.server.archive.object.SampleFile.streamed;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.server.archive.bucket.FakeBucket.Request;
import io.binlogrelay.server.archive.bucket.FakeBucket.Verb;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.IndexFile;
import java.io.IOException;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ObjectRoundTripTest {
    private static final int MIB = 1 << 20;
    private static final String IDENTITY = SampleFile.newIdentity();

    private final FakeBucket bucket = new FakeBucket(InstantSource.system());

    @ParameterizedTest
    @CsvSource({"true, false, f.zst", "true, true, f.zst.age", "false, false, f.binlog", "false, true, f.binlog.age"})
    void givesBackTheBytesAtEveryBorder(boolean compress, boolean encrypt, String key) throws IOException {
        for (int size :
                List.of(5, 65_535, 65_536, 65_537, 131_072, Block.MAX_BYTES + 4, Block.MAX_BYTES + 5, 4 * MIB + 1)) {
            SampleFile file = new SampleFile(size, Block.MAX_BYTES);
            StoredObject written = file.write(bucket, keys(encrypt), "f", compress);
            assertThat(written.key()).isEqualTo(key);
            assertThat(bucket.bytes(key)).hasSize((int) written.sizeBytes());

            for (StoredObject object : List.of(written, asListed(written))) {
                ObjectReader reader = ObjectReader.open(bucket, keys(true), object);
                assertThat(IndexFile.encode(requireNonNull(reader.trailer().index())))
                        .isEqualTo(IndexFile.encode(file.index()));
                for (int from : List.of(0, size / 2, size - 1, size)) {
                    assertThat(Arrays.mismatch(streamed(reader, from), file.bytes(from, size)))
                            .isEqualTo(-1);
                }
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"0, PUT PUT", "1, BEGIN PIECE PIECE COMPLETE PUT"})
    void goesMultipartOnlyBeyondOnePiece(int beyond, String verbs) throws IOException {
        SampleFile file = new SampleFile(16 * MIB + beyond, Block.MAX_BYTES);
        file.write(bucket, AgeKeys.NONE, "f", false);

        assertThat(bucket.requests().stream().map(request -> request.verb().name()))
                .containsExactly(verbs.split(" "));
        assertThat(bucket.requests().get(bucket.requests().size() - 1).key()).isEqualTo("f.trailer");
        assertThat(Arrays.mismatch(bucket.bytes("f.binlog"), file.bytes())).isEqualTo(-1);
    }

    @Test
    void streamsALargeEncryptedObjectInBoundedRequests() throws IOException {
        SampleFile file = new SampleFile(17 * MIB, Block.MAX_BYTES);
        StoredObject object = file.write(bucket, keys(true), "f", true);
        bucket.clearRequests();

        ObjectReader reader = ObjectReader.open(bucket, keys(true), object);
        assertThat(bucket.requests()).hasSize(2);
        assertThat(reader.heapBytes()).isLessThan(64 * 1024);
        assertThat(Arrays.mismatch(streamed(reader, 0), file.bytes())).isEqualTo(-1);
        assertThat(bucket.requests()).hasSize(5).allMatch(request -> request.length() <= 8 * MIB);
    }

    @ParameterizedTest
    @CsvSource({"false, 0", "true, 0", "false, 1000", "true, 1000"})
    void readsAPartBeyond4GibAndItsOddNameInOneRequest(boolean encrypt, int length) throws IOException {
        byte[] bytes = SampleFile.randomBytes(length);
        long start = 5L << 30;
        Trailer trailer = SampleFile.trailer("b\udc80 \"é\\u0041\n\0😀\ud800.000001", start, start + length, null);
        StoredObject object;
        try (ObjectWriter writer = new ObjectWriter(bucket, keys(encrypt), "p", true)) {
            writer.add(bytes, 0, length);
            object = writer.finish(trailer);
        }

        ObjectReader reader = ObjectReader.open(bucket, keys(encrypt), asListed(object));
        assertThat(reader.trailer()).isEqualTo(trailer);
        assertThat(streamed(reader, start)).isEqualTo(bytes);
        assertThat(reader.heapBytes()).isGreaterThan(length);
        assertThat(bucket.requests()).extracting(Request::verb).containsExactly(Verb.PUT, Verb.GET);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void findsATrailerThatOutgrowsTheFirstRequest(boolean compress) throws IOException {
        SampleFile file = new SampleFile(70_000, 1);
        StoredObject object = file.write(bucket, AgeKeys.NONE, "f", compress);
        bucket.clearRequests();

        ObjectReader reader = ObjectReader.open(bucket, AgeKeys.NONE, asListed(object));
        assertThat(bucket.requests()).hasSize(compress ? 2 : 3);
        assertThat(streamed(reader, 69_000)).isEqualTo(file.bytes(69_000, 70_000));
    }

    @Test
    void passesOnWhatTheSinkThrows() throws IOException {
        StoredObject object = new SampleFile(100, 50).write(bucket, AgeKeys.NONE, "f", true);
        ObjectReader reader = ObjectReader.open(bucket, AgeKeys.NONE, object);
        IOException failure = new IOException("no space");

        assertThatThrownBy(() -> reader.stream(0, (bytes, from, length) -> {
                    throw failure;
                }))
                .isSameAs(failure);
    }

    @ParameterizedTest
    @CsvSource({"PIECE, 0", "COMPLETE, 0", "PIECE ABORT, 1"})
    void abortsAFailedUploadIfItCan(String failing, int left) throws IOException {
        bucket.hook(request -> {
            if (failing.contains(request.verb().name())) {
                throw new BucketException("throttled", null);
            }
        });
        SampleFile file = new SampleFile(16 * MIB + 1, Block.MAX_BYTES);

        assertThatThrownBy(() -> file.write(bucket, AgeKeys.NONE, "f", false))
                .hasMessage("throttled")
                .hasNoSuppressedExceptions();
        assertThat(bucket.keys()).isEmpty();
        assertThat(bucket.unfinished()).hasSize(left);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void refusesATrailerThatDoesNotFitTheBytes(boolean compress) throws IOException {
        try (ObjectWriter writer = new ObjectWriter(bucket, AgeKeys.NONE, "f", compress)) {
            new SampleFile(100, 50).addTo(writer);
            assertThatThrownBy(() -> writer.finish(new SampleFile(101, 50).trailer()))
                    .isInstanceOf(IllegalArgumentException.class);
            assertThatThrownBy(() -> writer.add(new byte[1], 0, 1)).isInstanceOf(IllegalStateException.class);
        }
        assertThat(bucket.keys()).isEmpty();
    }

    private static AgeKeys keys(boolean encrypt) throws IOException {
        return encrypt ? AgeKeys.parse(IDENTITY) : AgeKeys.NONE;
    }
}
