package io.binlogrelay.server.reload;

import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.AccountLogin;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.ReloadedKeys;
import io.binlogrelay.server.config.RestartKeys;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.status.ConfigStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.ReloadResult;
import io.binlogrelay.server.status.Reloads;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the reloads that SIGHUP, the reload command and RELOAD CONFIG ask for, one at a time, and remembers how the last ended.
 * Thread-safe.
 */
public final class Reloader implements Reloads {
    private static final Logger LOG = LoggerFactory.getLogger("relay");

    /** The running relay. */
    public interface Target {
        RelayConfig config();

        /** The keys that CHANGE REPLICATION SOURCE TO outranks. */
        List<String> overriddenKeys();

        /**
         * Blocks. Applies all of it or, on a failure, nothing.
         *
         * @param onLateRefusal gets the cause, on any thread, if the syncer goes back to its old settings after this has returned
         * @return what the admin should know
         */
        List<String> apply(RelayConfig reloaded, Consumer<String> onLateRefusal) throws IOException;

        /** Makes {@link #config} show the [source] settings that the syncer has. Returns whether it showed others. */
        boolean takeBackSource();

        OperatorLog operatorLog();
    }

    private final Path file;

    private final Executor thread;
    private final InstantSource clock;
    private final CompletableFuture<Target> open = new CompletableFuture<>();

    /** The reload that has yet to begin. All who ask meanwhile share it, so no queue grows. */
    private final AtomicReference<@Nullable CompletableFuture<ReloadResult>> next = new AtomicReference<>();

    private volatile @Nullable Instant refused;
    private volatile List<String> awaitingRestart = List.of();

    /** @param thread runs one task at a time, and may block */
    public Reloader(Path file, Executor thread, InstantSource clock) {
        this.file = file.toAbsolutePath();

        this.thread = thread;
        this.clock = clock;
    }

    /** Call once the relay has started. Reloads wait for that. */
    public void open(Target relay) {
        warnOfOpenAccounts(relay.config());
        open.complete(relay);
    }

    @Override
    public CompletableFuture<ReloadResult> reload() {
        CompletableFuture<ReloadResult> mine = new CompletableFuture<>();
        CompletableFuture<ReloadResult> waiting = next.compareAndExchange(null, mine);
        if (waiting != null) {
            return waiting.copy();
        }
        open.thenAccept(relay -> mine.completeAsync(() -> run(relay), thread));
        return mine.copy();
    }

    public ConfigStatus status(List<String> overriddenKeys) {
        return new ConfigStatus(refused, awaitingRestart, overriddenKeys);
    }

    private ReloadResult run(Target relay) {
        next.set(null);
        try {
            return apply(relay, ConfigFile.load(file));
        } catch (ConfigException e) {
            return refuse(relay, ReloadResult.Outcome.BAD_FILE, e.errors());
        } catch (IOException e) {
            return refuse(relay, ReloadResult.Outcome.REFUSED, List.of(Reason.of(e)));
        } catch (RuntimeException e) {
            LOG.error("Unexpected failure in a reload", e);
            return refuse(
                    relay,
                    ReloadResult.Outcome.REFUSED,
                    List.of(
                            "a bug in the relay, which may have applied a part. Please report it with the stack trace from the log"));
        }
    }

    private ReloadResult apply(Target relay, RelayConfig edited) throws IOException {
        RelayConfig running = relay.config();
        RelayConfig reloaded = running.reloadedFrom(edited);
        List<String> notes =
                new ArrayList<>(relay.apply(reloaded, cause -> thread.execute(() -> refuseLate(relay, cause))));
        List<String> changed = new ArrayList<>(ReloadedKeys.changed(running, reloaded));
        List<String> overridden = relay.overriddenKeys();
        if (!overridden.isEmpty()) {
            changed.removeAll(overridden);
            notes.add("CHANGE REPLICATION SOURCE TO outranks the file's %s. RESET REPLICA ALL undoes that"
                    .formatted(String.join(", ", overridden)));
        }
        awaitingRestart = RestartKeys.changed(running, edited);
        refused = null;
        relay.operatorLog().end(this);

        warnOfOpenAccounts(reloaded);
        notes.forEach(note -> LOG.warn("{}", note));
        if (!awaitingRestart.isEmpty()) {
            LOG.warn("These changes need a restart: {}", String.join(", ", awaitingRestart));
        }
        LOG.info("Reloaded the config{}", changed.isEmpty() ? "" : ": " + String.join(", ", changed));
        return new ReloadResult(ReloadResult.Outcome.APPLIED, file.toString(), changed, awaitingRestart, notes);
    }

    private ReloadResult refuse(Target relay, ReloadResult.Outcome outcome, List<String> causes) {
        noteRefusal(
                relay, causes, "Reload refused, the old config stays in force. The log and the reload command say why");
        return new ReloadResult(outcome, file.toString(), List.of(), awaitingRestart, causes);
    }

    /** A later reload may have settled the matter already. */
    private void refuseLate(Target relay, String cause) {
        if (relay.takeBackSource()) {
            noteRefusal(
                    relay,
                    List.of(cause),
                    "Reload refused in part, the old [source] settings are in force again. The log says why");
        }
    }

    /** SIGHUP gives its sender no answer, so the status shows the refusal. That may need no login, so it lacks the cause. */
    private void noteRefusal(Target relay, List<String> causes, String shown) {
        refused = clock.instant();
        LOG.error("Cannot reload: {}", String.join("; ", causes));
        relay.operatorLog().end(this);
        relay.operatorLog().raise(this, OperatorLog.Level.ERROR, shown);
    }

    /** An empty password is allowed, as in MySQL, but it usually means that a template's blank was not filled in. */
    private static void warnOfOpenAccounts(RelayConfig config) {
        config.accounts().stream()
                .map(Account::login)
                .filter(AccountLogin::needsNoSecret)
                .forEach(login -> LOG.warn("Account {} has an empty password", login.user()));
    }
}
