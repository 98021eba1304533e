package io.binlogrelay.server.archive.object;

import static io.binlogrelay.server.archive.object.SampleFile.asListed;
import static io.binlogrelay.server.archive.object.SampleFile.streamed;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.storage.index.Block;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ObjectDamageTest {
    private final FakeBucket bucket = new FakeBucket(InstantSource.system());
    private final SampleFile file = new SampleFile("row ".repeat(30).getBytes(US_ASCII), 60);
    private AgeKeys keys = AgeKeys.NONE;

    @ParameterizedTest
    @CsvSource({"true, false", "true, true", "false, false", "false, true"})
    void refusesEveryFlipAndEveryOtherLength(boolean compress, boolean encrypt) throws IOException {
        keys = encrypt ? AgeKeys.parse(SampleFile.newIdentity()) : AgeKeys.NONE;
        StoredObject object = file.write(bucket, keys, "f", compress);
        for (String key : bucket.keys()) {
            byte[] good = bucket.bytes(key);
            // Each try with age costs a key agreement, so there a byte gets one flip and one way of opening.
            for (int bit = 0; bit < good.length * 8; bit += encrypt ? 8 : 1) {
                byte[] bad = good.clone();
                bad[bit / 8] ^= (byte) (1 << (encrypt ? bit / 8 % 8 : bit % 8));
                bucket.replace(key, bad);
                assertRefused(
                        object,
                        key + " with bit " + bit + " flipped",
                        !encrypt || bit % 3 == 0,
                        !encrypt || bit % 3 != 0);
            }
            for (int length = 0; length < good.length + 20; length++) {
                if (length != good.length) {
                    bucket.replace(key, Arrays.copyOf(good, length));
                    String what = key + " with " + length + " bytes";
                    assertRefused(object, what, !encrypt || length % 16 == 0, !encrypt);
                    StoredObject resized =
                            new StoredObject(object.key(), bucket.bytes(object.key()).length, object.trailerOffset());
                    assertRefused(resized, what, !encrypt, true);
                }
            }
            bucket.remove(key);
            assertRefused(object, key + " missing", true, true);
            bucket.replace(key, good);
        }
        assertThat(streamed(ObjectReader.open(bucket, keys, object), 0)).isEqualTo(file.bytes());
    }

    @Test
    void refusesAWrongTrailerOffset() throws IOException {
        StoredObject object = file.write(bucket, keys, "f", true);
        for (long offset :
                List.of(Long.MIN_VALUE, -2L, 0L, object.trailerOffset() + 1, object.sizeBytes(), Long.MAX_VALUE)) {
            assertRefused(new StoredObject(object.key(), object.sizeBytes(), offset), "offset " + offset, true, false);
        }
    }

    /** Each is a sound zstd frame, and the seek table stays true. */
    @Test
    void refusesFramesThatChangedPlaces() throws IOException {
        StoredObject object = new SampleFile(204, 100).write(bucket, keys, "f", true);
        byte[] good = bucket.bytes(object.key());
        int first = 17;
        int length = (int) (object.trailerOffset() - first) / 2;
        byte[] bad = good.clone();
        System.arraycopy(good, first, bad, first + length, length);
        System.arraycopy(good, first + length, bad, first, length);
        bucket.replace(object.key(), bad);

        ObjectReader reader = ObjectReader.open(bucket, keys, object);
        assertThatThrownBy(() -> streamed(reader, 0))
                .hasMessage("the archive's f.zst fails its checksum at offset 4 of the binlog");
    }

    @Test
    void refusesAnAgeFileThatIsCutBetweenChunks() throws IOException {
        keys = AgeKeys.parse(SampleFile.newIdentity());
        byte[] whole = keys.encrypt(new byte[2 * AgeChunks.PLAIN_BYTES]);

        assertThatThrownBy(() -> keys.decrypt("r.age", Arrays.copyOf(whole, whole.length - AgeChunks.SEALED_BYTES)))
                .isInstanceOf(DamagedObjectException.class);
    }

    @Test
    void staysWithinItsExceptionsWhenABadTrailerHasAGoodChecksum() {
        byte[] good = TrailerFormat.encode(file.trailer(), Frames.entry(50, 120, 0));
        int refused = 0;
        for (int at = 0; at < good.length - 4; at++) {
            for (int value : List.of(0, 0x7f, 0xff)) {
                byte[] bad = good.clone();
                bad[at] = (byte) value;
                try {
                    assertThat(TrailerFormat.decode("f", resealed(bad), true)
                                    .frames()
                                    .binlogBytes())
                            .isEqualTo(120);
                } catch (BucketException | DamagedObjectException e) {
                    refused++;
                }
            }
        }
        assertThat(refused).isGreaterThan(good.length);
    }

    @ParameterizedTest
    @CsvSource({"BRTR\\x00{3}\\x01, BRTR0002, version", "\"BRI1\", \"BRI9\", layout BRI9"})
    void asksForANewerRelease(String pattern, String replacement, String cause) throws IOException {
        StoredObject object = writeWithTrailerChanged(pattern, replacement);

        assertThatThrownBy(() -> ObjectReader.open(bucket, keys, object))
                .isInstanceOf(BucketException.class)
                .hasMessageContainingAll("f.trailer", cause, "Run a newer binlog-relay");
    }

    /** If this fails, stored trailers have changed: the old form must stay readable. */
    @Test
    void keepsTheStoredNames() throws IOException {
        file.write(bucket, keys, "f", false);
        String gtids = "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-7:tag:3";

        assertThat(new String(bucket.bytes("f.trailer"), ISO_8859_1))
                .startsWith("BRTR\0\0\0\1")
                .contains(("{'origin':'origin.0','file':'binlog.000001','link':{'previous_file':'binlog.0000010',"
                                + "'previous_size':8589934592,'series':2,'begun':'2023-11-14T22:13:20Z','omitted_gtids':'"
                                + gtids
                                + "'},'start':0,'end':120,'start_sha256':'aa','end_sha256':'bb','head_sha256':'cc','logged_gtids':'"
                                + gtids + "','index_layout':'BRI1'}")
                        .replace('\'', '"'));
    }

    @Test
    void ignoresAnUnknownMember() throws IOException {
        StoredObject object = writeWithTrailerChanged("previous_file", "later_feature");

        assertThat(ObjectReader.open(bucket, keys, object).trailer().link().previousEnd())
                .isNull();
    }

    private StoredObject writeWithTrailerChanged(String pattern, String replacement) throws IOException {
        StoredObject object = file.write(bucket, keys, "f", false);
        String trailer = new String(bucket.bytes("f.trailer"), ISO_8859_1);
        bucket.replace(
                "f.trailer", resealed(trailer.replaceFirst(pattern, replacement).getBytes(ISO_8859_1)));
        return object;
    }

    private static byte[] resealed(byte[] trailer) {
        return ByteBuffer.wrap(trailer)
                .putInt(trailer.length - 4, Block.crcOf(trailer, trailer.length - 4))
                .array();
    }

    private void assertRefused(StoredObject object, String what, boolean byRecord, boolean byListing)
            throws IOException {
        if (byRecord) {
            assertRefused(object, what);
        }
        if (byListing) {
            assertRefused(asListed(object), what);
        }
    }

    private void assertRefused(StoredObject object, String what) throws IOException {
        ByteBuffer served = ByteBuffer.allocate(file.bytes().length);
        try {
            ObjectReader.open(bucket, keys, object).stream(0, served::put);
        } catch (DamagedObjectException e) {
            assertThat(Arrays.copyOf(served.array(), served.position()))
                    .as(what)
                    .isEqualTo(file.bytes(0, served.position()));
            return;
        }
        throw new AssertionError(what + " was accepted");
    }
}
