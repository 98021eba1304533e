package io.binlogrelay.protocol.gtid;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.testing.RealBinlogs;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The algebra is held against plain sets of single GTIDs. */
class GtidSetTest {
    private static final String A = "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa";
    private static final String B = "0bbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb";
    private static final List<Gtid> UNIVERSE = Stream.of(
                    new GtidSource(UUID.fromString(A), ""),
                    new GtidSource(UUID.fromString(A), "t2"),
                    new GtidSource(UUID.fromString(B), ""),
                    new GtidSource(UUID.fromString(B), "_"))
            .flatMap(source -> LongStream.concat(
                            LongStream.range(1, 12), LongStream.range(Long.MAX_VALUE - 3, Long.MAX_VALUE))
                    .mapToObj(number -> new Gtid(source, number)))
            .toList();

    /** In any order, and with repeats. */
    @Provide
    Arbitrary<List<Gtid>> gtids() {
        return Arbitraries.of(UNIVERSE).list().ofMaxSize(70);
    }

    @Property(tries = 500, seed = "1")
    void agreesWithPlainSets(@ForAll("gtids") List<Gtid> left, @ForAll("gtids") List<Gtid> right) {
        GtidSet a = setOf(left);
        GtidSet b = setOf(right);

        assertHolds(a, left::contains);
        assertHolds(a.union(b), gtid -> left.contains(gtid) || right.contains(gtid));
        assertHolds(a.minus(b), gtid -> left.contains(gtid) && !right.contains(gtid));
        assertHolds(a.intersection(b), gtid -> left.contains(gtid) && right.contains(gtid));
        assertHolds(
                a.from(UUID.fromString(A)),
                gtid -> left.contains(gtid) && gtid.toString().startsWith(A));
        assertThat(a.containsAll(b)).isEqualTo(left.containsAll(right));
        assertThat(a.containsAll(a.intersection(b))).isTrue();
        assertThat(a.intersects(b)).isEqualTo(!Collections.disjoint(left, right));
        assertThat(a.minus(b).intersects(b)).isFalse();
    }

    @Property(tries = 300, seed = "2")
    void survivesBothForms(@ForAll("gtids") List<Gtid> gtids) {
        GtidSet set = setOf(gtids);

        assertThat(GtidSet.parse(set.toString())).isEqualTo(set);
        assertThat(decode(set.encode())).isEqualTo(set);
    }

    @Property(tries = 30, seed = "3")
    void refusesABinaryFormOfAnyOtherLength(@ForAll("gtids") List<Gtid> gtids) {
        byte[] bytes = setOf(gtids).encode();
        for (int length = 0; length <= bytes.length + 1; length++) {
            byte[] other = Arrays.copyOf(bytes, length);
            if (length != bytes.length) {
                assertThatIllegalArgumentException().isThrownBy(() -> decode(other));
            }
        }
    }

    @Test
    void gapsLieBetweenTheNumbersOfOneSource() {
        assertThat(GtidSet.parse(A + ":3-5:9:11-12:t2:7," + B + ":4").gaps()).hasToString(A + ":6-8:10");
    }

    @Test
    void readsAndWritesWhatMysqlWrote() {
        byte[] event = RealBinlogs.events("8.4/binlog.000003").get(1);
        GtidSet set = EventView.of(event).previousGtids(Checksum.CRC32);

        assertThat(set).hasToString(A + ":1-16:t2:300,bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb:5");
        assertThat(set.encode()).isEqualTo(Arrays.copyOfRange(event, 19, event.length - 4));
    }

    @Test
    void keepsTheClassicFormWithoutTags() {
        assertThat(HexFormat.of().formatHex(GtidSet.parse(A + ":7").encode()))
                .isEqualTo("0100000000000000" + "aa".repeat(16) + "010000000000000007000000000000000800000000000000");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "''                        | ''",
                "@A:3-5:1-4:6              | @A:1-6",
                "'@A:1,\n @B : 2 - 3 ,'    | @B:2-3,@A:1",
                "@A:Tag:1:a:2,@A:9         | @A:9:a:2:tag:1",
                "@A                        | ''",
                "@A:9223372036854775806    | @A:9223372036854775806"
            })
    void writesOneNormalForm(String text, String normal) {
        assertThat(GtidSet.parse(expand(text))).hasToString(expand(normal));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "a:1",
                "@A:",
                "@A:0",
                "@A:2-1",
                "@A:-1",
                "@A:1-",
                "@A:9223372036854775807",
                "@A:9999999999999999999",
                "@A:9tag:1",
                "@A:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa:1",
                "@A:1 @B:1"
            })
    void refusesMalformedText(String text) {
        assertThatIllegalArgumentException().isThrownBy(() -> GtidSet.parse(expand(text)));
    }

    @Test
    void capsItsCount() {
        assertThat(GtidSet.parse(expand("@A:1-9223372036854775806,@B:1-5")).count())
                .isEqualTo(Long.MAX_VALUE);
    }

    private static void assertHolds(GtidSet set, Predicate<Gtid> wanted) {
        List<Gtid> expected = UNIVERSE.stream().filter(wanted).toList();
        assertThat(UNIVERSE.stream().filter(set::contains).toList()).isEqualTo(expected);
        assertThat(set.count()).isEqualTo(expected.size());
        assertThat(set.isEmpty()).isEqualTo(expected.isEmpty());
        assertThat(set).isEqualTo(setOf(expected)).hasSameHashCodeAs(setOf(expected));
    }

    private static GtidSet setOf(List<Gtid> gtids) {
        GtidSet.Builder builder = new GtidSet.Builder();
        for (int i = 0; i < gtids.size(); i++) {
            builder.add(gtids.get(i));
            if (i % 7 == 3) {
                builder.build(); // The store goes on adding to a builder that it has built from.
            }
        }
        return builder.build();
    }

    private static GtidSet decode(byte[] bytes) {
        return GtidSet.decode(bytes, 0, bytes.length);
    }

    private static String expand(String text) {
        return text.replace("@A", A).replace("@B", B);
    }
}
