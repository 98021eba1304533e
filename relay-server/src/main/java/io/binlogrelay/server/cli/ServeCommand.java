package io.binlogrelay.server.cli;

import io.binlogrelay.server.Relay;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.AccountLogin;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.RestartKeys;
import io.binlogrelay.server.config.SourceConfig;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.Callable;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.TimeUnit;
import org.apache.logging.log4j.LogManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "serve",
        description = {
            "Run the relay until SIGTERM or SIGINT.",
            "SIGHUP reloads accounts, certificates, the HTTP login and retention, and drops no stream."
        })
final class ServeCommand implements Callable<Integer> {
    private enum Order {
        STOP,
        RELOAD
    }

    @Mixin
    private ConfigOption config = new ConfigOption();

    @Override
    public Integer call() throws ConfigException, IOException, InterruptedException {
        RelayConfig running = ConfigFile.load(config.file());
        Preload.awaitLogging();
        if (running.source().tls().mode() != SourceConfig.SslMode.DISABLED) {
            Preload.trustStore();
        }
        try {
            serve(running);
        } finally {
            // Another thread writes the log, and the exit would not wait for its last lines.
            LogManager.shutdown();
        }
        return Exit.OK;
    }

    private void serve(RelayConfig running) throws IOException, InterruptedException {
        // Not a static field: the other commands start faster without logging.
        Logger log = LoggerFactory.getLogger("relay");
        BlockingDeque<Order> orders = new LinkedBlockingDeque<>();
        Signals.on("TERM", () -> orders.addFirst(Order.STOP));
        Signals.on("INT", () -> orders.addFirst(Order.STOP));
        if (!Signals.on("HUP", () -> orders.addLast(Order.RELOAD))) {
            log.warn("SIGHUP is ignored, as under nohup, so the config cannot be reloaded without a restart");
        }
        log.info("Starting {}", Main.Version.text());
        warnOfOpenAccounts(running, log);
        HeapWatch heap = new HeapWatch();
        try (BackgroundPrepare prepare = new BackgroundPrepare(log);
                Relay relay = Relay.start(running)) {
            prepare.start();
            while (awaitOrder(orders, relay, heap) == Order.RELOAD) {
                reload(relay, running, log);
            }
            relay.operatorLog().logAllRepeats();
            log.info("Stopping");
        }
        log.info("Stopped");
    }

    /** Meanwhile sees to it that a relay that can no longer serve exits, since nothing restarts one that hangs. */
    private static Order awaitOrder(BlockingDeque<Order> orders, Relay relay, HeapWatch heap)
            throws IOException, InterruptedException {
        while (true) {
            try {
                Order order = orders.poll(1, TimeUnit.SECONDS);
                if (order != null) {
                    return order;
                }
                heap.check();
                relay.checkThreads();
                relay.logDueRepeats();
            } catch (OutOfMemoryError e) {
                heap.exit();
            }
        }
    }

    /** An empty password is allowed, as in MySQL, but it usually means that a template's blank was not filled in. */
    private static void warnOfOpenAccounts(RelayConfig config, Logger log) {
        config.accounts().stream()
                .map(Account::login)
                .filter(AccountLogin::needsNoSecret)
                .forEach(login -> log.warn("Account {} has an empty password", login.user()));
    }

    private void reload(Relay relay, RelayConfig running, Logger log) {
        try {
            RelayConfig edited = ConfigFile.load(config.file());
            relay.reload(edited);
            warnOfOpenAccounts(edited, log);
            List<String> waiting = RestartKeys.changed(running, edited);
            if (!waiting.isEmpty()) {
                log.warn("These changes need a restart: {}", String.join(", ", waiting));
            }
            log.info("Reloaded accounts, certificates, the HTTP login and retention");
        } catch (ConfigException e) {
            refuse(relay, String.join("; ", e.errors()), log);
        } catch (IOException e) {
            refuse(relay, Main.describe(e), log);
        }
    }

    /**
     * SIGHUP gives its sender no answer, so the refusal is shown by the status command and the status page. Those may
     * need no login, so the cause goes only to the log.
     */
    private static void refuse(Relay relay, String cause, Logger log) {
        log.error("Cannot reload: {}", cause);
        relay.operatorLog().error("Reload refused, the old config stays in force. The log and check say why");
    }
}
