package io.binlogrelay.it.archive;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.proxy.BucketProxy;
import io.binlogrelay.it.proxy.BucketRequest;
import io.binlogrelay.it.wire.Login;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What check says of a real S3 server. The relays that write name a source that is not there, which is one fault. */
class ArchiveCheckIT {
    @AutoClose
    final Lab lab = new Lab();

    private final ObjectStore store = lab.bucket();
    private final BucketProxy proxy = lab.proxy(store);

    @Test
    void triesEveryRequestOfAWriterAndLeavesNothingAlthoughAnswersAreCut() {
        AtomicInteger reads = new AtomicInteger();
        AtomicInteger puts = new AtomicInteger();
        proxy.cut(request -> request.isRead() && request.key().startsWith("checks/") && reads.incrementAndGet() == 1);
        proxy.cut(request -> request.method().equals("PUT") && puts.incrementAndGet() == 1);

        assertThat(check(writer())).contains("there is no archive yet", "can write, read a range", "1 fault,");
        assertThat(reads).hasValue(2);
        assertThat(puts).hasValue(2);
        assertThat(proxy.requests())
                .filteredOn(BucketRequest::isChange)
                .extracting(BucketRequest::method)
                .containsExactly("PUT", "PUT", "POST", "DELETE", "DELETE");
        assertThat(store.list("")).isEmpty();
    }

    @Test
    void aFollowerPassesWithAKeyThatOnlyReads() {
        store.put("format", "1\n".getBytes(US_ASCII));
        Program.Result result = follower().archiveKey(ObjectStore.READER).cliWithConfig("check");

        assertThat(result.orFail()).contains("has format 1", "only reads").doesNotContain("Source ");
        assertThat(proxy.requests()).isNotEmpty().noneMatch(BucketRequest::isChange);
        assertThat(store.list("")).containsExactly("format");
    }

    @Test
    void namesEachPermissionThatAWriterLacks() {
        proxy.deny(request -> request.query().startsWith("uploads"));
        String objects = "arn:aws:s3:::" + store.bucket() + "/" + store.prefix() + "*";

        assertThat(check(writer().archiveKey(ObjectStore.READER)))
                .contains(
                        "fix: allow s3:PutObject on " + objects,
                        "fix: allow s3:DeleteObject on " + objects,
                        "fix: allow s3:ListBucketMultipartUploads on arn:aws:s3:::" + store.bucket() + "\n");
    }

    @Test
    void tellsAWrongKeyFromAWrongSecret() {
        assertThat(check(follower().archiveKey(new Login("NOSUCHKEY", ObjectStore.WRITER.password()))))
                .contains("fix: correct archive.access_key");
        assertThat(check(follower().archiveKey(new Login(ObjectStore.WRITER.user(), "mistyped"))))
                .contains("fix: correct archive.secret_key")
                .doesNotContain("mistyped");
    }

    @Test
    void namesAMissingBucketWithoutMakingIt() {
        assertThat(check(writer().set("archive.url", "s3://absent/cluster")))
                .contains("there is no bucket absent", "fix: create it, or correct archive.url");
        assertThat(proxy.requests()).noneMatch(BucketRequest::isChange);
    }

    @Test
    void namesAnEndpointWithTheWrongScheme() {
        assertThat(check(follower().set("archive.endpoint", "https://127.0.0.1:" + store.port())))
                .contains("does not speak TLS", "fix: write http:// in archive.endpoint");
    }

    private Relay writer() {
        return follower().source(Ports.claim());
    }

    private Relay follower() {
        return lab.relay().archive(store, proxy.port());
    }

    private static String check(Relay relay) {
        Program.Result result = relay.cliWithConfig("check");
        assertThat(result.exitCode()).as("%s", result).isEqualTo(1);
        assertThat(result.err()).isEmpty();
        assertThat(result.out()).doesNotContain(ObjectStore.WRITER.password(), "Exception");
        return result.out();
    }
}
