package io.binlogrelay.server.upstream;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.status.SourceLogins;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.source.SourceTarget;
import io.binlogrelay.server.upstream.source.SourceTrial;
import io.binlogrelay.server.upstream.source.SourceTrial.Answer;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Puts edited [source] settings in force without giving up ones that work. It first logs in with them beside the stream. If it
 * then has to end a stream and the new session fails, however late, it goes back to the old settings.
 *
 * <p>A change of semi_sync always ends the session. The next one syncs the store and proves its place before it asks for a
 * semi-sync dump, as after any other break, so the change acknowledges nothing that is not on the disk.
 *
 * <p>Loop only, and one reload at a time.
 */
final class SourceReload {
    private static final int STREAM_WAIT_SECONDS = 10;

    /** A source that is dropped from the list is often dead, and its successor's commits may be waiting. */
    private static final int LEFT_SOURCE_WAIT_SECONDS = 2;

    /** What a reload needs of the syncer. Called on the loop. */
    interface Syncing {
        SyncerState state();

        /**
         * Begins a session with the target's settings.
         *
         * @return completes once it streams, with the connection that it streams on. Fails with its {@link SyncFailure}, or
         *     is cancelled if an admin's command takes over
         */
        CompletableFuture<Source> reconnect();

        /** The target's settings have changed in a way that the running session picks up by itself. */
        void carryOn();
    }

    /** Settings for which a stream was ended, until their first stream or failure. */
    private record Attempt(SourceConfig lastWorking, CompletableFuture<Source> session) {}

    private final SourceTarget target;
    private final SourceTrial trial;
    private final Syncing syncer;
    private final Supplier<StoreView> store;
    private final SyncerThreads threads;
    private @Nullable Attempt attempt;

    SourceReload(
            SourceTarget target, SourceTrial trial, Syncing syncer, Supplier<StoreView> store, SyncerThreads threads) {
        this.target = target;
        this.trial = trial;
        this.syncer = syncer;
        this.store = store;
        this.threads = threads;
    }

    /** See {@link Syncer#reload}. */
    CompletableFuture<List<String>> run(SourceConfig edited, boolean renewedFiles, Consumer<String> onLateRefusal) {
        assert threads.inLoop();
        SourceConfig now = target.config();
        SourceConfig next = target.overridden(edited);
        if (!renewedFiles
                && !needsNewSession(next)
                && next.login().equals(now.login())
                && next.addresses().equals(now.addresses())) {
            target.reload(edited);
            syncer.carryOn();
            return completedFuture(List.of());
        }
        String advice = renewedFiles && next.tls().equals(now.tls())
                ? ". Each login reads the TLS files anew, so mend them before the relay has to reconnect"
                : "";
        CompletableFuture<List<Answer>> left = askSourceIfLeft(next);
        return tryOut(next)
                .thenComposeAsync(answers -> requireNoWorse(answers, advice), threads.loop())
                .thenCombineAsync(
                        left, (answers, leftAnswers) -> notesOrRefusal(next, answers, leftAnswers), threads.loop())
                .thenCompose(notes -> apply(edited, onLateRefusal).thenApply(more -> joined(notes, more)));
    }

    CompletableFuture<SourceLogins.Tried> tryInForce() {
        String user = target.config().login().user();
        return tryOut(target.config())
                .thenApply(answers -> new SourceLogins.Tried(answers.stream()
                        .map(answer -> new SourceLogins.Login(answer.address().toString(), user, answer.obstacle()))
                        .toList()));
    }

    private CompletableFuture<List<Answer>> tryOut(SourceConfig settings) {
        return trial.run(settings, stream(), target.config().login().user());
    }

    /** Null unless the syncer streams. */
    private @Nullable Endpoint stream() {
        return syncer.state() == SyncerState.STREAMING ? target.endpoint() : null;
    }

    private boolean acknowledges() {
        return target.config().semiSync() && syncer.state() != SyncerState.STOPPED;
    }

    /** The answer of the last source, if the relay acknowledges its commits and is to leave it. Otherwise none. */
    private CompletableFuture<List<Answer>> askSourceIfLeft(SourceConfig next) {
        Endpoint source = target.accepted();
        SourceConfig now = target.config();
        if (source == null
                || !acknowledges()
                || !now.addresses().contains(source)
                || next.addresses().contains(source)) {
            return completedFuture(List.of());
        }
        CompletableFuture<List<Answer>> answer = tryOut(now.with(List.of(source), now.login()));
        giveUp(answer, List.of(new Answer(source, null, null)), LEFT_SOURCE_WAIT_SECONDS);
        return answer;
    }

    /** Passes the answers on, unless the new settings fail where the old work. */
    private CompletableFuture<List<Answer>> requireNoWorse(List<Answer> answers, String advice) {
        String obstacle = decisive(answers).obstacle();
        if (obstacle == null) {
            return completedFuture(answers);
        }
        if (syncer.state() == SyncerState.STREAMING) {
            throw refusal(
                    "the new [source] settings do not work, and the stream goes on with the old: " + obstacle + advice);
        }
        // While the source is away, nothing speaks for the old settings, and the new may be meant for its return.
        return tryOut(target.config())
                .thenApplyAsync(
                        old -> {
                            if (decisive(old).obstacle() == null) {
                                throw refusal("the new [source] settings do not work, and the old do: " + obstacle);
                            }
                            return answers;
                        },
                        threads.loop());
    }

    /** The answer of the stream's address, if that is to stay and is in use. Otherwise the best. */
    private Answer decisive(List<Answer> answers) {
        Endpoint stream = stream();
        return answers.stream()
                .min(Comparator.comparing((Answer answer) -> !answer.address().equals(stream))
                        .thenComparing(answer -> answer.obstacle() != null))
                .orElseThrow();
    }

    /** Every change that was tried passes through here, so none gets round the {@link CommitGuard}. */
    private List<String> notesOrRefusal(SourceConfig next, List<Answer> answers, List<Answer> left) {
        List<String> notes = new ArrayList<>();
        CommitGuard guard = new CommitGuard(target.config(), stream(), store.get());
        if (acknowledges() && !next.semiSync()) {
            refuseIf(guard.againstTurningOff(answers));
        }
        for (Answer source : left) {
            refuseIf(guard.againstLeaving(source, answers));
            notes.addAll(guard.notesOnLeaving(source));
        }
        answers.stream()
                .filter(answer -> answer.obstacle() != null)
                .forEach(
                        answer -> notes.add("The relay cannot use " + answer.address() + " now: " + answer.obstacle()));
        return notes;
    }

    private CompletableFuture<List<String>> apply(SourceConfig edited, Consumer<String> onLateRefusal) {
        assert threads.inLoop();
        boolean streams = syncer.state() == SyncerState.STREAMING;
        boolean needsNewSession = needsNewSession(target.overridden(edited));
        SourceConfig lastWorking = streams
                ? target.fromFile()
                : attempt != null && !attempt.session().isCancelled() ? attempt.lastWorking() : null;
        target.reload(edited);
        if (syncer.state().awaitsStart() || (streams && !needsNewSession)) {
            syncer.carryOn();
            return completedFuture(List.of());
        }
        CompletableFuture<Source> session = syncer.reconnect();
        Attempt mine = lastWorking == null ? null : new Attempt(lastWorking, session);
        attempt = mine;
        CompletableFuture<List<String>> result = new CompletableFuture<>();
        ScheduledFuture<?> deadline = giveUp(
                result,
                List.of("The relay is still connecting; SHOW REPLICA STATUS says how that ends"
                        + (mine == null ? "" : ". If it fails, the relay goes back to the old [source] settings")),
                STREAM_WAIT_SECONDS);
        session.whenCompleteAsync(
                (source, thrown) -> {
                    deadline.cancel(false);
                    boolean isLatest = mine != null && mine.equals(attempt);
                    if (isLatest) {
                        attempt = null;
                    }
                    if (thrown == null) {
                        result.complete(notesOn(source));
                    } else if (!(Completions.cause(thrown) instanceof SyncFailure failure)) {
                        result.complete(List.of());
                    } else if (mine != null && isLatest) {
                        goBack(mine.lastWorking(), failure, result, onLateRefusal);
                    } else {
                        result.complete(List.of("The relay does not stream yet: " + failure.reason()));
                    }
                },
                threads.loop());
        return result;
    }

    /** An admin who is still waiting gets the refusal once the old stream is back, or has had its time. */
    private void goBack(
            SourceConfig lastWorking,
            SyncFailure failure,
            CompletableFuture<List<String>> result,
            Consumer<String> onLateRefusal) {
        String cause = "no stream began with the new [source] settings, so the relay went back to the old: "
                + failure.reason();
        target.reload(lastWorking);
        syncer.carryOn();
        CompletableFuture<Boolean> back = syncer.state().awaitsStart()
                ? completedFuture(false)
                : syncer.reconnect().handle((source, again) -> again == null);
        if (result.isDone()) {
            onLateRefusal.accept(cause);
        } else {
            giveUp(back, false, STREAM_WAIT_SECONDS);
            back.thenRun(() -> result.completeExceptionally(refusal(cause)));
        }
    }

    private static List<String> notesOn(Source source) {
        return source.mayBeLocked()
                ? List.of("The source let nobody in, so the stream is on a connection from before the reload."
                        + " Once logins work, run STOP REPLICA and START REPLICA")
                : List.of();
    }

    /** Completes the future with that value, unless it has another by then. */
    private <T> ScheduledFuture<?> giveUp(CompletableFuture<T> future, T value, int seconds) {
        return threads.loop().schedule(() -> future.complete(value), seconds, TimeUnit.SECONDS);
    }

    /** A password matters only at a login, and the other candidates only at a choice, so the stream need not end for those. */
    private boolean needsNewSession(SourceConfig next) {
        SourceConfig now = target.config();
        return !next.addresses().contains(target.endpoint())
                || !next.login().user().equals(now.login().user())
                || !next.tls().equals(now.tls())
                || next.compression() != now.compression()
                || next.semiSync() != now.semiSync();
    }

    private static void refuseIf(@Nullable String cause) {
        if (cause != null) {
            throw refusal(cause);
        }
    }

    private static List<String> joined(List<String> first, List<String> second) {
        List<String> all = new ArrayList<>(first);
        all.addAll(second);
        return all;
    }

    private static CompletionException refusal(String cause) {
        return new CompletionException(new IOException(cause));
    }
}
