package io.binlogrelay.server.upstream.source;

import static io.binlogrelay.server.upstream.source.ProbedSource.gtids;
import static io.binlogrelay.server.upstream.source.ProbedSource.manifest;
import static io.binlogrelay.server.upstream.source.ProbedSource.uuid;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.client.LoginStalledException;
import io.binlogrelay.server.client.ServerGoneException;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The store holds transactions 1 to 5 of server 1, unless a test says otherwise. */
class SourceSelectorTest {
    static Stream<Arguments> choices() {
        return Stream.of(
                row(
                        "the current server is writable",
                        "follow a",
                        server("a", 1),
                        server("b", 2).readOnly()),
                row("another is writable as well", "follow b", server("a", 2), server("b", 1)),
                row(
                        "all are read-only",
                        "follow b",
                        server("a", 2).readOnly(),
                        server("b", 1).readOnly()),
                row(
                        "the current one is gone",
                        "follow c",
                        down("a"),
                        server("b", 2).readOnly(),
                        server("c", 3)),
                row("the current one was demoted", "follow b", server("a", 1).readOnly(), server("b", 2)),
                row("two addresses lead to the promoted one", "follow b", down("a"), server("b", 2), server("c", 2)),
                row(
                        "it was demoted, and two others are writable",
                        "follow a, since more than one candidate is writable; set read_only on all but one",
                        server("a", 1).readOnly(),
                        server("b", 2),
                        server("c", 3)),
                row(
                        "it was demoted, and the promoted one is behind",
                        "follow a, since b:3306 is writable, but lacks " + uuid(1)
                                + ":5, which the relay has. Let it replicate them from the relay",
                        server("a", 1).readOnly(),
                        ProbedSource.mysql("b", 2).executed(gtids(1, "1-4"))),
                row(
                        "it was demoted, and the promoted one has purged too much",
                        "follow a, since b:3306 is writable, but has purged " + uuid(1)
                                + ":6-7, which the relay lacks. Choose a source that has them",
                        server("a", 1).readOnly(),
                        server("b", 2).purged(gtids(1, "1-7"))),
                row(
                        "it is gone, and the promoted one is behind, which TrySync will report",
                        "follow b",
                        down("a"),
                        ProbedSource.mysql("b", 2).executed(gtids(1, "1-4"))),
                row(
                        "it is gone, and none is promoted",
                        "SOURCE_UNFIT: no candidate is writable; promote one. a:3306: refused; b:3306: read-only",
                        down("a"),
                        server("b", 2).readOnly()),
                row(
                        "it is gone, and two are promoted",
                        "SOURCE_UNFIT: more than one candidate is writable; set read_only on all but one, or choose with"
                                + " CHANGE REPLICATION SOURCE TO. a:3306: refused; b:3306: writable; c:3306: writable",
                        down("a"),
                        server("b", 2),
                        server("c", 3)),
                row("one parent relay is behind us", "follow b", parent("a", "1-4"), parent("b", "1-9")),
                row("the only parent relay is behind us", "follow a", parent("a", "1-4"), down("b")));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource
    void choices(String situation, String expected, List<Candidate> candidates) throws IOException {
        assertThat(describe(selector().choose(candidates))).isEqualTo(expected);
    }

    @Test
    void anEmptyStoreHasNoCurrentServerToStayWith() throws IOException {
        SourceSelector selector = new SourceSelector(new ModelMirror(new FakeDisk()).view());

        assertThat(describe(selector.choose(candidates(server("a", 1).readOnly(), server("b", 2)))))
                .isEqualTo("follow b");
        assertThat(selector.choose(candidates(server("a", 1).readOnly(), down("b"))))
                .isInstanceOf(SourceChoice.Wait.class);
        assertThat(selector.isClearChoice(server("a", 1).build())).isFalse();
    }

    @Test
    void onlyTheCurrentServerWhileWritableAndNotBehindSparesAskingTheOthers() throws IOException {
        SourceSelector selector = selector();

        assertThat(Stream.of(
                                server("a", 1),
                                server("b", 1).readOnly(),
                                server("c", 2),
                                parent("d", "1-5"),
                                parent("e", "1-4"))
                        .map(ProbedSource::build)
                        .filter(selector::isClearChoice))
                .extracting(source -> source.endpoint().host())
                .containsExactly("a", "d");
    }

    static Stream<Exception> signsOfLife() {
        return Stream.of(
                new LoginStalledException("no login"),
                new ServerErrorException(ServerError.general(1040, "Too many connections")),
                new ServerErrorException(ServerError.general(ServerError.ACCESS_DENIED, "Access denied")),
                new IOException("the certificate has expired"));
    }

    @ParameterizedTest
    @MethodSource("signsOfLife")
    void aServerThatWasNotSeenReadOnlyOrGoneIsNoReasonToAdvisePromotion(Exception atLogin) throws IOException {
        assertThat(describe(selector()
                        .choose(candidates(failed("a", atLogin), server("b", 2).readOnly(), down("c")))))
                .contains("may still be the primary")
                .doesNotContain("promote");
    }

    @Test
    void aBugOfOursIsNoReasonToAdvisePromotion() throws IOException {
        SyncFailure bug = SyncFailure.of(new NullPointerException("made up by a test"));
        Candidate hidden = new Candidate.Failed(new Endpoint("a", 3306), bug);

        assertThat(selector().choose(candidates(hidden, server("b", 2).readOnly())))
                .isEqualTo(new SourceChoice.Wait(bug));
        assertThat(describe(selector().choose(candidates(hidden, server("b", 1)))))
                .isEqualTo("follow b");
    }

    private static SourceSelector selector() throws IOException {
        return new SourceSelector(
                new ModelMirror(new FakeDisk()).follow(ProbedSource.logOfFive()).view());
    }

    private static String describe(SourceChoice choice) {
        if (choice instanceof SourceChoice.Follow follow) {
            return "follow " + follow.source().endpoint().host()
                    + (follow.passedOver() == null ? "" : ", since " + follow.passedOver());
        }
        SyncFailure failure = ((SourceChoice.Wait) choice).failure();
        return failure.kind() + ": " + failure.reason();
    }

    private static ProbedSource server(String host, int serverId) {
        return ProbedSource.mysql(host, serverId).executed(gtids(1, "1-5"));
    }

    private static ProbedSource parent(String host, String intervals) {
        return ProbedSource.relay(host, new Origin(1, manifest(1, null), "binlog.000001", true))
                .executed(gtids(1, intervals));
    }

    private static Candidate down(String host) {
        return failed(host, new ServerGoneException("refused", null));
    }

    private static Candidate failed(String host, Exception atLogin) {
        Endpoint endpoint = new Endpoint(host, 3306);
        return new Candidate.Failed(endpoint, SyncFailure.ofLogin(endpoint, "repl", atLogin));
    }

    private static List<Candidate> candidates(Object... answers) {
        return Stream.of(answers)
                .map(each ->
                        each instanceof ProbedSource source ? new Candidate.Reached(source.build()) : (Candidate) each)
                .toList();
    }

    private static Arguments row(String situation, String expected, Object... answers) {
        return arguments(situation, expected, candidates(answers));
    }
}
