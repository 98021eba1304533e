package io.binlogrelay.server.upstream;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.SemiSyncWait;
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
import java.util.function.Supplier;

/**
 * Puts edited [source] settings in force without giving up ones that work. It first logs in with them beside the stream. If it
 * then has to reconnect and the new session fails, it goes back to the old settings.
 *
 * <p>A change of semi_sync always ends the session. The next one syncs the store and proves its place before it asks for a
 * semi-sync dump, as after any other break, so the change acknowledges nothing that is not on the disk.
 *
 * <p>Loop only, and one reload at a time.
 */
final class SourceReload {
    private static final int STREAM_WAIT_SECONDS = 10;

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

    private final SourceTarget target;
    private final SourceTrial trial;
    private final Syncing syncer;
    private final Supplier<StoreView> store;
    private final SyncerThreads threads;

    SourceReload(
            SourceTarget target, SourceTrial trial, Syncing syncer, Supplier<StoreView> store, SyncerThreads threads) {
        this.target = target;
        this.trial = trial;
        this.syncer = syncer;
        this.store = store;
        this.threads = threads;
    }

    /** See {@link Syncer#reload}. */
    CompletableFuture<List<String>> run(SourceConfig edited) {
        assert threads.inLoop();
        SourceConfig next = target.overridden(edited);
        if (!needsNewSession(next) && next.login().equals(target.config().login())) {
            target.reload(edited);
            syncer.carryOn();
            return completedFuture(List.of());
        }
        return trial.run(next).thenComposeAsync(answers -> judge(edited, answers), threads.loop());
    }

    private CompletableFuture<List<String>> judge(SourceConfig edited, List<Answer> answers) {
        String obstacle = decisive(answers).obstacle();
        if (obstacle == null) {
            requireNoCommitLeftWaiting(edited, decisive(answers));
            return apply(edited, answers);
        }
        if (syncer.state() == SyncerState.STREAMING) {
            throw refusal("the new [source] settings do not work, and the stream goes on with the old: " + obstacle);
        }
        // While the source is away, nothing speaks for the old settings, and the new may be meant for its return.
        return trial.run(target.config())
                .thenComposeAsync(
                        old -> {
                            if (decisive(old).obstacle() == null) {
                                throw refusal("the new [source] settings do not work, and the old do: " + obstacle);
                            }
                            return apply(edited, answers);
                        },
                        threads.loop());
    }

    /** The answer of the stream's address, if that is to stay and is in use. Otherwise the best. */
    private Answer decisive(List<Answer> answers) {
        boolean streams = syncer.state() == SyncerState.STREAMING;
        return answers.stream()
                .min(Comparator.comparing(
                                (Answer answer) -> !(streams && answer.address().equals(target.endpoint())))
                        .thenComparing(answer -> answer.obstacle() != null))
                .orElseThrow();
    }

    private void requireNoCommitLeftWaiting(SourceConfig edited, Answer source) {
        boolean mayWait = switch (source.dependence()) {
            case NONE -> false;
            case COMMITS_WOULD_WAIT -> true;
            case UNKNOWN -> SemiSyncWait.isPossible(target.config(), store.get());
        };
        if (mayWait && target.config().semiSync() && !edited.semiSync() && syncer.state() != SyncerState.STOPPED) {
            throw refusal(
                    ("semi_sync = false could leave the commits on %s waiting for an acknowledgement. First run there: %s."
                                    + " To do it anyway, run STOP REPLICA on the relay first")
                            .formatted(source.address(), SemiSyncWait.turnOff(store.get())));
        }
    }

    private CompletableFuture<List<String>> apply(SourceConfig edited, List<Answer> answers) {
        List<String> notes = answers.stream()
                .filter(answer -> answer.obstacle() != null)
                .map(answer -> "The relay cannot use " + answer.address() + " now: " + answer.obstacle())
                .toList();
        SourceConfig before = target.fromFile();
        boolean streamed = syncer.state() == SyncerState.STREAMING;
        boolean needsNewSession = needsNewSession(target.overridden(edited));
        target.reload(edited);
        if (syncer.state().awaitsStart() || (streamed && !needsNewSession)) {
            syncer.carryOn();
            return completedFuture(notes);
        }
        return reconnect()
                .thenApply(more -> joined(notes, more))
                .exceptionallyComposeAsync(
                        thrown -> {
                            if (!(Completions.cause(thrown) instanceof SyncFailure failure)) {
                                return completedFuture(notes);
                            }
                            return streamed
                                    ? goBack(before, failure)
                                    : completedFuture(joined(
                                            notes, List.of("The relay does not stream yet: " + failure.reason())));
                        },
                        threads.loop());
    }

    private CompletableFuture<List<String>> goBack(SourceConfig before, SyncFailure failure) {
        target.reload(before);
        syncer.carryOn();
        CompletableFuture<?> back = syncer.state().awaitsStart() ? completedFuture(null) : reconnect();
        return back.handle((streams, again) -> {
            throw refusal("no stream began with the new [source] settings, so the relay went back to the old: "
                    + failure.reason());
        });
    }

    /** As {@link Syncing#reconnect}, but gives up waiting. The result is what the admin should know. */
    private CompletableFuture<List<String>> reconnect() {
        CompletableFuture<List<String>> notes = syncer.reconnect()
                .thenApply(source -> !source.mayBeLocked()
                        ? List.<String>of()
                        : List.of("The source let nobody in, so the stream is on a connection from before the reload."
                                + " Once logins work, run STOP REPLICA and START REPLICA"));
        Runnable giveUp =
                () -> notes.complete(List.of("The relay is still connecting; SHOW REPLICA STATUS says how that ends"));
        ScheduledFuture<?> deadline = threads.loop().schedule(giveUp, STREAM_WAIT_SECONDS, TimeUnit.SECONDS);
        return notes.whenComplete((done, failure) -> deadline.cancel(false));
    }

    /** A password matters only at a login, so the stream need not end for a new one. */
    private boolean needsNewSession(SourceConfig next) {
        SourceConfig now = target.config();
        return !next.addresses().equals(now.addresses())
                || !next.login().user().equals(now.login().user())
                || !next.tls().equals(now.tls())
                || next.compression() != now.compression()
                || next.semiSync() != now.semiSync();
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
