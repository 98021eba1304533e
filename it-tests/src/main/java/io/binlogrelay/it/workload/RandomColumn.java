package io.binlogrelay.it.workload;

import io.binlogrelay.it.fixture.MysqlVersion;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A column type with its size chosen by chance.
 *
 * @param value gives SQL for a new value each time
 */
record RandomColumn(String type, Supplier<String> value) {
    private static final String[] LETTERS = {"a", "Z", " ", "é", "漢", "🧀", "0"};

    /** One of every type that the version has. */
    static List<RandomColumn> everyType(MysqlVersion version, Random random) {
        List<RandomColumn> all = new ArrayList<>();
        addNumbers(all, random);
        addTimes(all, random);
        addStrings(all, random);
        all.add(new RandomColumn(
                "JSON",
                () -> "JSON_OBJECT('n', %d, 't', %s, 'a', JSON_ARRAY(1.5, NULL))"
                        .formatted(random.nextLong(), text(random, 300))));
        all.add(new RandomColumn("POINT", () -> "POINT(%d, %d.5)".formatted(random.nextInt(90), random.nextInt(90))));
        all.add(new RandomColumn(
                "GEOMETRY", () -> "ST_GeomFromText('LINESTRING(0 0, %d 1, 2 2)')".formatted(random.nextInt(90))));
        if (version.atLeast(MysqlVersion.V9_6)) {
            all.add(new RandomColumn(
                    "VECTOR(3)", () -> "STRING_TO_VECTOR('[%d, 0.25, -1]')".formatted(random.nextInt(1000))));
        }
        return all;
    }

    private static void addNumbers(List<RandomColumn> all, Random random) {
        List<String> integers = List.of("TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT");
        for (int i = 0; i < integers.size(); i++) {
            int shift = Long.SIZE - Byte.SIZE * (i == 4 ? 8 : i + 1);
            boolean unsigned = random.nextBoolean();
            all.add(new RandomColumn(
                    integers.get(i) + (unsigned ? " UNSIGNED" : ""),
                    () -> unsigned
                            ? Long.toUnsignedString(random.nextLong() >>> shift)
                            : Long.toString(random.nextLong() >> shift)));
        }
        int digits = random.nextInt(1, 66);
        int scale = random.nextInt(Math.min(digits, 30) + 1);
        all.add(new RandomColumn(
                "DECIMAL(%d, %d)".formatted(digits, scale),
                () -> "'" + (random.nextBoolean() ? "-0" : "0") + digits(random, digits - scale) + "."
                        + digits(random, scale) + "0'"));
        // mysqldump keeps six digits of a FLOAT, and a restored row must still match its image.
        all.add(new RandomColumn("FLOAT", () -> Double.toString(random.nextInt(1_000_000) / 1000.0)));
        all.add(new RandomColumn("DOUBLE", () -> Double.toString(random.nextGaussian() * 1e100)));
        int bits = random.nextInt(1, 65);
        all.add(new RandomColumn(
                "BIT(" + bits + ")", () -> Long.toUnsignedString(random.nextLong() >>> (Long.SIZE - bits))));
    }

    private static void addTimes(List<RandomColumn> all, Random random) {
        Supplier<String> day =
                () -> "%d-%d-%d".formatted(random.nextInt(1971, 2037), random.nextInt(1, 13), random.nextInt(1, 29));
        Supplier<String> time = () -> "%d:%d:%d.%s"
                .formatted(random.nextInt(4, 23), random.nextInt(60), random.nextInt(60), digits(random, 6));
        all.add(new RandomColumn("YEAR", () -> Integer.toString(random.nextInt(1901, 2156))));
        all.add(new RandomColumn("DATE", () -> "'" + day.get() + "'"));
        all.add(new RandomColumn(
                "TIME(" + random.nextInt(7) + ")", () -> (random.nextBoolean() ? "'-" : "'") + time.get() + "'"));
        for (String type : List.of("DATETIME", "TIMESTAMP")) {
            all.add(new RandomColumn(
                    type + "(" + random.nextInt(7) + ")", () -> "'" + day.get() + " " + time.get() + "'"));
        }
    }

    /** Lengths lie on both sides of 255 bytes, where the size before a value grows. */
    private static void addStrings(List<RandomColumn> all, Random random) {
        for (String type : List.of("CHAR", "VARCHAR")) {
            for (int max : new int[] {63, 255}) {
                int length = random.nextInt(max == 63 ? 0 : 64, max + 1);
                all.add(new RandomColumn(type + "(" + length + ")", () -> text(random, length)));
            }
        }
        int length = random.nextInt(1, 256);
        all.add(new RandomColumn("BINARY(" + length + ")", () -> bytes(random, length)));
        all.add(new RandomColumn("VARBINARY(" + 2 * length + ")", () -> bytes(random, 2 * length)));
        for (String size : List.of("TINY", "", "MEDIUM", "LONG")) {
            int max = size.equals("TINY") ? 60 : 3000;
            all.add(new RandomColumn(
                    size + "BLOB",
                    () -> bytes(random, size.equals("LONG") && random.nextInt(30) == 0 ? 400_000 : max)));
            all.add(new RandomColumn(size + "TEXT", () -> text(random, max)));
        }
        int choices = random.nextBoolean() ? 3 : 300;
        all.add(new RandomColumn("ENUM" + members(choices), () -> Integer.toString(random.nextInt(1, choices + 1))));
        int members = random.nextInt(1, 65);
        all.add(new RandomColumn(
                "SET" + members(members), () -> Long.toUnsignedString(random.nextLong() >>> (Long.SIZE - members))));
    }

    private static String members(int count) {
        return IntStream.range(0, count).mapToObj(n -> "'m" + n + "'").collect(Collectors.joining(", ", "(", ")"));
    }

    private static String digits(Random random, int count) {
        return random.ints(count, 0, 10).mapToObj(Integer::toString).collect(Collectors.joining());
    }

    private static String text(Random random, int maxLength) {
        return random.ints(random.nextInt(maxLength + 1), 0, LETTERS.length)
                .mapToObj(n -> LETTERS[n])
                .collect(Collectors.joining("", "_utf8mb4'", "'"));
    }

    private static String bytes(Random random, int maxLength) {
        byte[] bytes = new byte[random.nextInt(maxLength + 1)];
        random.nextBytes(bytes);
        return "x'" + HexFormat.of().formatHex(bytes) + "'";
    }
}
