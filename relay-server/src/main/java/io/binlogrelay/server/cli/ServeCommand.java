package io.binlogrelay.server.cli;

import io.binlogrelay.server.Relay;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.SourceConfig;
import java.io.IOException;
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
            "SIGHUP reloads the config file, as the reload command does."
        },
        exitCodeList = {
            "0:stopped by a signal",
            "1:it cannot start, or a thread that serves sockets has died",
            "2:bad usage or config",
            "3:out of memory"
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
            log.warn(
                    "This process was started with SIGHUP ignored, as by nohup, so kill -HUP will do nothing. To reload, run binlog-relay reload or RELOAD CONFIG");
        }
        log.info("Starting {}", Main.Version.text());

        HeapWatch heap = new HeapWatch();
        try (BackgroundPrepare prepare = new BackgroundPrepare(log);
                Relay relay = Relay.start(config.file(), running)) {
            prepare.start();
            while (awaitOrder(orders, relay, heap) == Order.RELOAD) {
                relay.reloads().reload();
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
}
