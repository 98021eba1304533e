package io.binlogrelay.server.archive.bucket;

import static io.binlogrelay.server.archive.bucket.ScriptedServer.STALL;
import static io.binlogrelay.server.archive.bucket.ScriptedServer.error;
import static io.binlogrelay.server.archive.bucket.ScriptedServer.partOf;
import static io.binlogrelay.server.archive.bucket.ScriptedServer.reply;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import io.binlogrelay.server.archive.bucket.ScriptedServer.Answer;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import java.net.ConnectException;
import java.net.UnknownHostException;
import java.security.cert.CertPathBuilderException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import software.amazon.awssdk.core.exception.SdkClientException;

class S3BucketTest {
    private static final Duration PATIENCE = Duration.ofMinutes(1);
    private static final Duration SHORT = Duration.ofMillis(500);
    private static final Answer STORED = reply(200, "", "ETag: \"1\"");
    private static final Answer RANGE = reply(206, "cdef", "Content-Range: bytes 2-5/8");

    @AutoClose
    final ScriptedServer server = new ScriptedServer();

    /** One thread, so that a call which keeps it fails the next. */
    @AutoClose("shutdownNow")
    final ExecutorService thread = Executors.newSingleThreadExecutor();

    private final Counters counters = new Counters();

    @AutoClose
    final Bucket bucket = new S3Bucket(config("KEY", PATIENCE), thread, counters);

    @Test
    void putsTheStartOfAnArrayWithItsDigestAndNoNewerChecksum() throws Exception {
        server.answer(STORED);
        bucket.put("files/a", "hello, and more".getBytes(US_ASCII), 5);

        assertThat(server.requests())
                .singleElement()
                .asString()
                .startsWith("PUT /bkt/pre/files/a ")
                .contains("Content-MD5: XUFAKrxLKna5cZ2REBfFkg==")
                .doesNotContain("aws-chunked", "x-amz-checksum")
                .endsWith("\n\nhello");
        assertThat(counters.get(Counter.ARCHIVE_UPLOADED_BYTES)).isEqualTo(5);
    }

    @Test
    void aRetryKeepsTheDigestOfTheBytesAsTheyWereGiven() throws Exception {
        byte[] bytes = "hello".getBytes(US_ASCII);
        server.answer(client -> bytes[0] = 'j', error(400, "BadDigest", ""));

        assertThat(failure(() -> bucket.put("a", bytes, 5))).contains("changed on their way");
        assertThat(server.requests().get(1))
                .contains("XUFAKrxLKna5cZ2REBfFkg==")
                .endsWith("jello");
    }

    @Test
    void readsARangeOrWhatTheObjectHasOfIt() throws Exception {
        server.answer(RANGE);
        assertThat(bucket.get("a", 2, 4)).asString().isEqualTo("cdef");
        assertThat(server.requests().get(0)).contains("Range: bytes=2-5");

        server.answer(reply(206, "gh", "Content-Range: bytes 6-7/8"));
        assertThat(bucket.get("a", 6, Integer.MAX_VALUE)).asString().isEqualTo("gh");

        server.answer(reply(200, "abcdefgh"));
        assertThat(bucket.get("a", 0, 8)).asString().isEqualTo("abcdefgh");

        server.answer(error(416, "InvalidRange", ""));
        assertThat(bucket.get("a", 8, 1)).isEmpty();
        assertThat(counters.get(Counter.ARCHIVE_DOWNLOADED_BYTES)).isEqualTo(14);
        assertThat(counters.get(Counter.ARCHIVE_FAILED_REQUESTS)).isZero();
    }

    @Test
    void refusesOtherBytesThanItAskedForWithoutReadingThemAll() {
        for (Answer other : List.of(
                reply(200, "abcd"),
                reply(206, "cdef"),
                reply(206, "abcd", "Content-Range: bytes 0-3/8"),
                reply(206, "cd", "Content-Range: bytes 2-3/8"),
                reply(206, "cd", "Content-Range: bytes 2-5/8"),
                then(partOf(200, 1 << 30, "abcdefgh"), STALL))) {
            server.answer(other);
            assertThat(failure(() -> bucket.get("a", 2, 4))).contains("Range header");
        }
    }

    @Test
    void aCutBodyIsTriedThreeTimesAndNeverReturned() throws Exception {
        Answer cut = partOf(206, 4, "cd", "Content-Range: bytes 2-5/8");
        server.answer(cut);
        assertThat(failure(() -> bucket.get("a", 2, 4))).contains("broke before the answer was whole");
        assertThat(server.requests()).hasSize(3);

        server.answer(cut, RANGE);
        assertThat(bucket.get("a", 2, 4)).asString().isEqualTo("cdef");
        assertThat(counters.get(Counter.ARCHIVE_GETS)).isEqualTo(5);
        assertThat(counters.get(Counter.ARCHIVE_FAILED_REQUESTS)).isEqualTo(4);
    }

    @Test
    void aStallOrATrickleEndsAtTheTimeoutAndFreesItsThread() throws Exception {
        Answer trickle = then(partOf(206, 1 << 20, "", "Content-Range: bytes 0-1048575/1048576"), client -> {
            while (true) {
                client.getOutputStream().write('x');
                Thread.sleep(20);
            }
        });
        try (Bucket hasty = new S3Bucket(config("KEY", SHORT), thread, counters)) {
            for (Answer slow : List.of(STALL, trickle)) {
                server.answer(slow);
                // The first calls may time out while the SDK loads.
                await().atMost(PATIENCE).untilAsserted(() -> {
                    assertThat(failure(() -> hasty.get("a", 0, 1 << 20))).contains("no whole answer", "within 500ms");
                    assertThat(server.requests()).isNotEmpty();
                });
                server.answer(RANGE);
                assertThat(bucket.get("a", 2, 4)).hasSize(4);
            }
        }
    }

    /** As when every call thread hangs in a name lookup. */
    @Test
    void aCallThatGetsNoThreadTimesOutAndIsNeverSent() {
        List<Runnable> queued = new ArrayList<>();
        try (Bucket stuck = new S3Bucket(config("KEY", Duration.ofMillis(1)), queued::add, counters)) {
            assertThat(failure(() -> stuck.delete("a"))).contains("no whole answer");
            queued.forEach(Runnable::run);
        }
        assertThat(queued).hasSize(1);
        assertThat(server.requests()).isEmpty();
    }

    @Test
    void anInterruptedCallerGetsItsAnswerAndKeepsTheInterrupt() throws Exception {
        server.answer(RANGE);
        Thread.currentThread().interrupt();
        try {
            assertThat(bucket.get("a", 2, 4)).hasSize(4);
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void closingFailsTheCallUnderWayAndAllLaterOnes() {
        CompletableFuture<String> stalled = CompletableFuture.supplyAsync(() -> failure(() -> bucket.list("", "")));
        await().atMost(PATIENCE).until(() -> !server.requests().isEmpty());
        bucket.close();

        assertThat(stalled.join()).contains("stopping");
        assertThat(failure(() -> bucket.delete("a"))).contains("stopping");
        assertThat(thread.submit(() -> true)).succeedsWithin(PATIENCE.dividedBy(2));
    }

    @Test
    void aReloadChangesTheKeyThatSigns() throws Exception {
        server.answer(reply(204, ""));
        bucket.delete("a");
        bucket.reload(config("NEWKEY", PATIENCE));
        bucket.delete("a");

        assertThat(server.requests().get(0)).contains("Credential=KEY/");
        assertThat(server.requests().get(1)).contains("Credential=NEWKEY/");
    }

    @Test
    void onlyNoSuchKeyMeansThatAnObjectIsMissing() throws Exception {
        server.answer(error(404, "NoSuchKey", ""));
        assertThatThrownBy(() -> bucket.get("a", 0, 1)).isInstanceOf(DamagedObjectException.class);
        bucket.delete("a");

        server.answer(reply(404, "<html>Not Found</html>"));
        assertThat(failure(() -> bucket.get("a", 0, 1))).contains("archive.endpoint");
    }

    @ParameterizedTest(name = "{1}")
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            403 | InvalidAccessKeyId           | x                              | correct archive.access_key
            403 | SignatureDoesNotMatch        | x                              | correct archive.secret_key
            403 | RequestTimeTooSkewed         | x                              | NTP
            400 | ExpiredToken                 | x                              | renew
            404 | NoSuchBucket                 | x                              | create it
            400 | AuthorizationHeaderMalformed | wrong; expecting 'eu-west-1'   | set archive.region = "eu-west-1"
            301 | PermanentRedirect            | x                              | correct archive.region
            403 | AccessDenied                 | x                              | s3:GetObject on arn:aws:s3:::bkt/pre/*
            403 | AccessDenied                 | may not perform: kms:Decrypt   | allow kms:Decrypt
            403 | InvalidObjectState           | x                              | lifecycle rule
            503 | SlowDown                     | x                              | raise its limits
            500 | InternalError                | x                              | its log
            409 | Unheard                      | x                              | its documentation
            """)
    void namesTheFixForAnErrorAndQuotesNothingThatVaries(int status, String code, String message, String fix) {
        server.answer(error(status, code, message + " REQUEST7", "x-amz-request-id: REQUEST7"));
        BucketException failure = catchThrowableOfType(BucketException.class, () -> bucket.get("a", 0, 1));

        assertThat(failure.problem()).startsWith("cannot read from s3://bkt/pre/: ");
        assertThat(failure.fix()).contains(fix);
        assertThat(failure.getMessage()).doesNotContain("REQUEST7", "Exception", "hush");
    }

    @Test
    void takesTheRightRegionFromAHeaderAndFollowsNoRedirect() {
        server.answer(reply(301, "", "x-amz-bucket-region: ap-south-1", "Location: " + server.endpoint() + "/other"));

        assertThat(failure(() -> bucket.list("", ""))).endsWith("set archive.region = \"ap-south-1\"");
        assertThat(server.requests()).hasSize(1);
    }

    @Test
    void namesWhatKeepsItFromTheServer() throws Exception {
        server.answer(reply(400, "Client sent an HTTP request to an HTTPS server."));
        assertThat(failure(() -> bucket.list("", ""))).contains("https://");

        S3Diagnosis diagnosis = new S3Diagnosis(config("KEY", PATIENCE));
        assertThat(diagnosis.of(S3Operation.GET, SdkClientException.create("", new UnknownHostException())))
                .contains("DNS");
        assertThat(diagnosis.of(S3Operation.GET, SdkClientException.create("", new CertPathBuilderException())))
                .contains("trust store");
        assertThat(diagnosis.of(S3Operation.GET, SdkClientException.create("", new ConnectException())))
                .contains("cannot reach " + server.endpoint());
    }

    @Test
    void aCutListingIsNotBlamedOnTheEndpoint() {
        server.answer(partOf(200, 1000, "<ListBucketResult><Name>a name that is long enough</Name><IsTrun"));
        assertThat(failure(() -> bucket.list("", ""))).contains("broke before the answer was whole");
    }

    @Test
    void aWebServerDoesNotPassForAnEmptyBucketOrAStoredObject() {
        for (String page : List.of("", "<html><body>It works</body></html>", "It works")) {
            server.answer(reply(200, page));
            assertThat(failure(() -> bucket.list("", ""))).contains("does not answer as S3 does");
            assertThat(failure(() -> bucket.put("a", new byte[1], 1))).contains("does not answer as S3 does");
        }
    }

    @Test
    void listsPastAnEmptyPageAndDropsKeysThatWereNotAskedFor() throws Exception {
        server.answer(page(true), page(true, "pre/p/7", "pre/p/7/a", "pre/q"));

        assertThat(bucket.list("p/", "p/7"))
                .isEqualTo(new Bucket.Listed(List.of(new Bucket.Entry("p/7/a", 3, Instant.EPOCH)), false));
        assertThat(server.requests().get(0)).contains("start-after=pre%2Fp%2F6~");
        assertThat(server.requests().get(1)).contains("continuation-token=next");
        assertThat(counters.get(Counter.ARCHIVE_FAILED_REQUESTS)).isZero();
    }

    @Test
    void anErrorInsideASuccessfulAnswerFailsAnUpload() throws Exception {
        server.answer(
                reply(200, "<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>"),
                STORED,
                error(200, "InternalError", ""));
        Bucket.Upload upload = bucket.upload("a");
        upload.add(new byte[1], 1);

        assertThat(server.requests().get(1)).contains("partNumber=1", "Content-MD5");
        assertThat(failure(upload::complete)).contains("InternalError");
    }

    @Test
    void anUploadWithNoDateBeganWhenItWasFirstSeen() throws Exception {
        server.answer(reply(200, """
                <ListMultipartUploadsResult><Upload><Key>pre/a</Key><UploadId>u</UploadId></Upload></ListMultipartUploadsResult>"""));
        Instant before = Instant.now();
        List<Bucket.Unfinished> first = bucket.unfinished();

        assertThat(first.get(0).begun()).isAfterOrEqualTo(before);
        assertThat(bucket.unfinished()).isEqualTo(first);
    }

    private static Answer page(boolean more, String... keys) {
        StringBuilder xml = new StringBuilder("<ListBucketResult><IsTruncated>" + more + "</IsTruncated>");
        Stream.of(keys)
                .forEach(key -> xml.append("<Contents><Key>" + key + "</Key><Size>3</Size>")
                        .append("<LastModified>1970-01-01T00:00:00Z</LastModified></Contents>"));
        return reply(200, xml + "<NextContinuationToken>next</NextContinuationToken></ListBucketResult>");
    }

    private static Answer then(Answer first, Answer second) {
        return client -> {
            first.give(client);
            second.give(client);
        };
    }

    private static String failure(ThrowingCallable call) {
        return catchThrowableOfType(BucketException.class, call).getMessage();
    }

    private ArchiveConfig config(String accessKey, Duration timeout) {
        return new ArchiveConfig(
                "bkt",
                "pre/",
                "us-east-1",
                server.endpoint(),
                new Credentials(accessKey, new Secret("hush")),
                ArchiveConfig.Mode.WRITE,
                PATIENCE,
                ArchiveConfig.Compression.ZSTD,
                null,
                null,
                1L << 30,
                timeout,
                null);
    }
}
