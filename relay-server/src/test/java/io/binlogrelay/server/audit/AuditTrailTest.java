package io.binlogrelay.server.audit;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.protocol.packet.LosslessUtf8;
import io.binlogrelay.server.config.AuditFormat;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.apache.logging.log4j.core.impl.Log4jLogEvent;
import org.apache.logging.log4j.message.SimpleMessage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class AuditTrailTest {

    private static final InstantSource CLOCK = InstantSource.fixed(Instant.parse("2026-03-01T12:00:00Z"));
    private static final Pattern ONE_TEXT_LINE =
            Pattern.compile("[^\"]* AUDIT event=\"login\" seq=1 account=\"[ !#-~]*\" bytes=7\n?");

    private final Deque<Runnable> waiting = new ArrayDeque<>();
    private final List<String> written = new ArrayList<>();
    private final Counters counters = new Counters();

    static Stream<String> hostileTexts() {
        Random random = new Random(1);
        Stream<String> bytes = Stream.generate(() -> {
            byte[] any = new byte[64];
            random.nextBytes(any);
            return LosslessUtf8.decode(any);
        });
        return Stream.concat(
                Stream.of(
                        "x\r\n2026-03-01T12:00:00.000Z AUDIT event=\"login\" account=\"admin\"",
                        "x\" admin=\"yes",
                        "x\\\" admin=\"yes",
                        "x\\",
                        "x\",\"account\":\"admin",
                        "\u001b[2J\u009b\u007f\0",
                        Character.toString(0x2028) + Character.toString(0x2029) + "\u0085" + Character.toString(0x202e),
                        "${env:HOME} {} %n"),
                bytes.limit(10));
    }

    @Test
    void writesBothFormats() {
        assertThat(line(AuditFormat.TEXT, "cdc"))
                .isEqualTo("2026-03-01T12:00:00.000Z AUDIT event=\"login\" seq=1 account=\"cdc\" bytes=7");
        assertThat(line(AuditFormat.JSON, "cdc")).isEqualTo("""
                {"time":"2026-03-01T12:00:00.000Z","event":"login","seq":1,"account":"cdc","bytes":7}""");
    }

    /** The main log's layout gets the lines if log4j2.properties does not name the trail's logger. */
    @ParameterizedTest(name = "{index}")
    @MethodSource("hostileTexts")
    void clientTextForgesNoLineAndNoFieldInEitherLayout(String text) {
        for (String appender : List.of("audit", "stderr")) {
            assertThat(laidOut(appender, line(AuditFormat.TEXT, text))).matches(ONE_TEXT_LINE);

            String json = laidOut(appender, line(AuditFormat.JSON, text));
            assertThat(json).matches("[ -~]*\n");
            assertThat(parse(json.substring(json.indexOf('{'))).keySet())
                    .containsExactly("time", "event", "seq", "account", "bytes");
        }
    }

    @Test
    void jsonGivesTheTextBackButForBytesThatAreNotUtf8() {
        String text = "é\"\\\n" + Character.toString(0x1f600);

        String line = line(AuditFormat.JSON, text + LosslessUtf8.decode(new byte[] {(byte) 0xff}));

        assertThat(parse(line).get("account").getAsString()).isEqualTo(text + Character.toString(0xfffd));
    }

    @Test
    void cutsALongValue() {
        assertThat(line(AuditFormat.TEXT, "x".repeat(1 << 20))).hasSizeLessThan(AuditLine.MAX_VALUE_CHARS + 100);
    }

    @Test
    void hasALoggerThatPassesByTheMainLogsQueue() {
        LoggerConfig logger = LoggerContext.getContext(false).getConfiguration().getLoggerConfig(AuditTrail.LOGGER);

        assertThat(logger.getLevel()).isEqualTo(Level.INFO);
        assertThat(logger.isAdditive()).isFalse();
        assertThat(logger.getAppenders()).containsOnlyKeys("audit");
    }

    @Test
    void keepsAllOfAStormWhileTheOutputStalls() {
        AuditTrail trail = stalledTrail();

        IntStream.range(0, 10_000).forEach(i -> trail.record(typical(AuditEvent.LOGIN)));
        assertThat(written).isEmpty();
        waiting.forEach(Runnable::run);

        assertThat(written)
                .map(line -> parse(line).get("seq").getAsInt())
                .isEqualTo(IntStream.rangeClosed(1, 10_000).boxed().toList());
    }

    @Test
    void aFloodOfFailedLoginsIsCountedWhenLostAndCrowdsOutNoDump() {
        AuditTrail trail = stalledTrail();
        int failures = 100_000;

        IntStream.range(0, failures).forEach(i -> trail.record(typical(AuditEvent.LOGIN_REFUSED)));
        trail.record(typical(AuditEvent.DUMP_START));
        waiting.forEach(Runnable::run);

        long lost = counters.get(Counter.LOST_AUDIT_LINES);
        assertThat(lost).isPositive();
        assertThat(written).filteredOn(line -> line.contains("login_refused")).hasSize((int) (failures - lost));
        assertThat(written)
                .filteredOn(line -> line.contains("lines_lost"))
                .singleElement()
                .asString()
                .contains("\"lines\":" + lost);
        assertThat(written.get(written.size() - 1)).contains("dump_start", "\"seq\":" + (failures + 1));

        trail.record(typical(AuditEvent.LOGIN_REFUSED));
        assertThat(counters.get(Counter.LOST_AUDIT_LINES)).isEqualTo(lost);
    }

    @ParameterizedTest
    @EnumSource(names = {"STATEMENT_REFUSED", "EVENTS_READ", "LOGIN"})
    void noFloodOfAnAccountCrowdsOutADumpOrAnAdminStatement(AuditEvent flood) {
        AuditTrail trail = stalledTrail();
        IntStream.range(0, 100_000).forEach(i -> trail.record(typical(flood)));
        long lost = counters.get(Counter.LOST_AUDIT_LINES);

        trail.record(typical(AuditEvent.DUMP_START));
        trail.record(typical(AuditEvent.ADMIN_STATEMENT));

        assertThat(counters.get(Counter.LOST_AUDIT_LINES)).isPositive().isEqualTo(lost);
    }

    @Test
    void anAccountOverItsQuotaIsCountedAfterAMinuteAndHidesNoOther() {
        Instant[] now = {CLOCK.instant()};
        AuditTrail trail = new AuditTrail(AuditFormat.TEXT, () -> now[0], Runnable::run, written::add, counters);
        IntStream.range(0, 1000).forEach(i -> trail.recordWithinQuota("a", typical(AuditEvent.STATEMENT_REFUSED)));
        trail.recordWithinQuota("b", typical(AuditEvent.STATEMENT_REFUSED));
        trail.renewDueQuotas();
        assertThat(written).hasSize(101);
        written.clear();

        now[0] = now[0].plusSeconds(60);
        trail.renewDueQuotas();
        trail.recordWithinQuota("a", typical(AuditEvent.STATEMENT_REFUSED));

        assertThat(written)
                .hasSize(2)
                .first()
                .asString()
                .endsWith("event=\"lines_omitted\" seq=102 account=\"a\" lines=900");
    }

    private AuditTrail stalledTrail() {
        return new AuditTrail(AuditFormat.JSON, CLOCK, waiting::add, written::add, counters);
    }

    private static AuditLine typical(AuditEvent event) {
        return new AuditLine(event)
                .with("connection", 12_345)
                .with("account", "replica")
                .with("address", "10.1.2.3:40000")
                .with("tls", "TLSv1.3")
                .with("program", "mysqld")
                .with("password", "current");
    }

    private String line(AuditFormat format, String account) {
        new AuditTrail(format, CLOCK, Runnable::run, written::add, counters)
                .record(new AuditLine(AuditEvent.LOGIN).with("account", account).with("bytes", 7));
        return written.remove(0);
    }

    private static String laidOut(String appender, String line) {
        Log4jLogEvent event = Log4jLogEvent.newBuilder()
                .setLoggerName(AuditTrail.LOGGER)
                .setLevel(Level.INFO)
                .setMessage(new SimpleMessage(line))
                .build();
        var layout = LoggerContext.getContext(false)
                .getConfiguration()
                .getAppender(appender)
                .getLayout();
        return layout.toSerializable(event).toString();
    }

    private static JsonObject parse(String json) {
        return JsonParser.parseString(json).getAsJsonObject();
    }
}
