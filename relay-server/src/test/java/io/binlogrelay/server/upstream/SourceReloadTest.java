package io.binlogrelay.server.upstream;

import static io.binlogrelay.server.upstream.source.AskedServers.config;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.server.client.LoginStalledException;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.AskedServers;
import io.binlogrelay.server.upstream.source.ProbedSource;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.source.SourceTarget;
import io.binlogrelay.server.upstream.source.SourceTrial;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The test plays the syncer. Its store is empty, so semi-sync counts as possible wherever a server does not answer. */
class SourceReloadTest implements SourceReload.Syncing {
    private final AskedServers servers = new AskedServers();
    private final AskedServers.Host db1 = servers.host("db1");
    private final AskedServers.Host db2 = servers.host("db2");
    private final List<CompletableFuture<Source>> sessions = new ArrayList<>();
    private final List<String> lateRefusals = new ArrayList<>();
    private SyncerState state = SyncerState.STREAMING;
    private SourceTarget target;
    private SourceReload reloads;

    @Override
    public SyncerState state() {
        return state;
    }

    @Override
    public CompletableFuture<Source> reconnect() {
        sessions.forEach(session -> session.cancel(false));
        state = SyncerState.CONNECTING;
        sessions.add(new CompletableFuture<>());
        return lastSession();
    }

    @Override
    public void carryOn() {}

    @Test
    void aSessionThatFailsAfterTheAnswerStillBringsTheOldSettingsBack() throws IOException {
        SourceConfig old = running("db1", false);
        CompletableFuture<List<String>> result = reload(config("db2", "repl", false));
        servers.passSeconds(11);
        assertThat(notes(result)).contains("still connecting");

        failSession();

        assertThat(target.config()).isEqualTo(old);
        assertThat(sessions).hasSize(2);
        assertThat(lateRefusals).singleElement().asString().contains("went back to the old", "lacks GTIDs");
    }

    @Test
    void aSecondReloadMeanwhileGoesBackToWhatLastStreamed() throws IOException {
        SourceConfig old = running("db1", false);
        reload(config("db2", "repl", false));
        servers.passSeconds(11);
        CompletableFuture<List<String>> second = reload(config("db3", "repl", false));

        failSession();
        servers.passSeconds(11);

        assertRefused(second, "went back to the old");
        assertThat(target.config()).isEqualTo(old);
        assertThat(lateRefusals).isEmpty();
    }

    @Test
    void aStopMeanwhileKeepsTheNewSettings() throws IOException {
        running("db1", false);
        SourceConfig next = config("db2", "repl", false);
        CompletableFuture<List<String>> result = reload(next);

        state = SyncerState.STOPPED;
        lastSession().cancel(false);
        servers.passSeconds(0);

        assertThat(result).isCompletedWithValue(List.of());
        assertThat(target.config()).isEqualTo(next);
    }

    @Test
    void aFullAccountIsExcusedOnlyWhereTheStreamFillsIt() throws IOException {
        running("db1", false);
        db1.loginFailure = AskedServers.AT_LIMIT;
        db2.loginFailure = AskedServers.AT_LIMIT;

        assertRefused(reload(config("db1", "other", false)), "max_user_connections");
        assertRefused(reload(config("db2", "repl", false)), "max_user_connections");
        assertThat(sessions).isEmpty();
        reload(config("db1", "repl", true));
        assertThat(sessions).hasSize(1);
    }

    @Test
    void semiSyncStaysOnInALockOutUnlessTheRelayIsStopped() throws IOException {
        running("db1", true);
        state = SyncerState.BACKOFF;
        db1.loginFailure = new LoginStalledException("no login");

        assertRefused(reload(config("db1", "repl", false)), "commits on db1:3306");
        state = SyncerState.STOPPED;
        assertThat(notes(reload(config("db1", "repl", false)))).contains("cannot use db1:3306");
    }

    @Test
    void semiSyncStaysOnForAPrimaryThatIsListedSecond() throws IOException {
        running("db1 db2", true);
        state = SyncerState.BACKOFF;
        db2.semiSync();

        assertRefused(reload(config("db1 db2", "repl", false)), "commits on db2:3306");
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            # state,   lists the relay, clients, waits alone, refused
            STREAMING, true,            1,       ON,          true
            STREAMING, false,           1,       ON,          true
            STREAMING, true,            2,       ON,          false
            STREAMING, true,            1,       OFF,         false
            BACKOFF,   true,            1,       ON,          true
            BACKOFF,   false,           1,       ON,          false
            """)
    void semiSyncMayGoOffIfNoCommitWouldWait(
            SyncerState now, boolean listsRelay, int clients, String waitsAlone, boolean refused) throws IOException {
        state = now;
        running("db1 db2", true);
        db1.semiSync().variables.put("rpl_semi_sync_source_wait_no_replica", waitsAlone);
        db1.listsRelay = listsRelay;
        db1.semiSyncClients = clients;
        db2.loginFailure = now == SyncerState.STREAMING ? AskedServers.DENIED : null;

        assertThat(reload(config("db1 db2", "repl", false)).isCompletedExceptionally())
                .isEqualTo(refused);
        assertThat(target.config().semiSync()).isEqualTo(refused);
    }

    @Test
    void aPrimaryThatNeedsTheRelayIsLeftOnlyOnceItIsReadOnly() throws IOException {
        running("db1", true);
        db1.semiSync();

        assertRefused(reload(config("db2", "repl", true)), "without db1:3306");
        db1.readOnly(true);
        reload(config("db2", "repl", true));
        assertThat(sessions).hasSize(1);
    }

    @Test
    void thatPrimaryMayGetAnotherName() throws IOException {
        running("db1", true);
        db1.semiSync();
        db2.semiSync().variables.put("server_uuid", "db1");

        reload(config("db2", "repl", true));
        assertThat(sessions).hasSize(1);
    }

    @Test
    void aSilentPrimaryIsLeftWithANote() throws IOException {
        running("db1", true);
        db1.silent = true;

        CompletableFuture<List<String>> result = reload(config("db2", "repl", true));
        servers.passSeconds(3);
        lastSession().complete(ProbedSource.mysql("db2", 2).build());
        servers.passSeconds(0);

        assertThat(notes(result)).contains("db1:3306 did not answer");
    }

    @Test
    void renewedTlsFilesAreTriedAndEndNoStream() throws IOException {
        SourceConfig same = running("db1", false);
        db1.loginFailure = new IOException("TLS with db1:3306 failed");
        assertThat(reload(same)).isCompletedWithValue(List.of());

        assertRefused(reload(same, true), "reads the TLS files anew");
        db1.loginFailure = null;
        assertThat(reload(same, true)).isCompletedWithValue(List.of());
        assertThat(sessions).isEmpty();
    }

    @Test
    void otherCandidatesComeAndGoUnderTheStream() throws IOException {
        running("db1", true);

        for (String hosts : List.of("db1 db2", "db2 db1", "db1")) {
            SourceConfig next = config(hosts, "repl", true);
            assertThat(reload(next)).isCompletedWithValue(List.of());
            assertThat(target.config()).isEqualTo(next);
        }
        assertThat(sessions).isEmpty();
    }

    private SourceConfig running(String hosts, boolean semiSync) throws IOException {
        StoreView empty = new ModelMirror(new FakeDisk()).view();
        target = servers.target(config(hosts, "repl", semiSync));
        reloads = new SourceReload(
                target, new SourceTrial(servers, AskedServers.RELAY_ID), this, () -> empty, servers.threads);
        return target.config();
    }

    private CompletableFuture<List<String>> reload(SourceConfig edited) {
        return reload(edited, false);
    }

    private CompletableFuture<List<String>> reload(SourceConfig edited, boolean renewedFiles) {
        CompletableFuture<List<String>> result = reloads.run(edited, renewedFiles, lateRefusals::add);
        servers.passSeconds(0);
        return result;
    }

    private CompletableFuture<Source> lastSession() {
        return sessions.get(sessions.size() - 1);
    }

    private void failSession() {
        lastSession().completeExceptionally(SyncFailure.unfit("it lacks GTIDs"));
        servers.passSeconds(0);
    }

    private static String notes(CompletableFuture<List<String>> result) {
        assertThat(result).isCompleted();
        return result.join().toString();
    }

    private static void assertRefused(CompletableFuture<?> result, String words) {
        assertThat(result).isDone();
        assertThatThrownBy(result::join).cause().isInstanceOf(IOException.class).hasMessageContaining(words);
    }
}
