package io.binlogrelay.server.simulation;

import io.binlogrelay.storage.testing.FakeDisk;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiPredicate;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.Filter;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Configuration;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.apache.logging.log4j.core.config.Property;
import org.jspecify.annotations.Nullable;

/** Takes the relay's log into a run's trace. An error fails the run, unless the world finds good cause for it. */
final class LogCapture extends AbstractAppender implements AutoCloseable {
    private final List<Runnable> undo = new ArrayList<>();
    private final Thread thread = Thread.currentThread();
    private final Scheduler scheduler;
    private final List<RelayMachine> relays;
    private final BiPredicate<RelayMachine, String> excuses;

    LogCapture(Scheduler scheduler, List<RelayMachine> relays, BiPredicate<RelayMachine, String> excuses) {
        super("simulation", null, null, true, Property.EMPTY_ARRAY);
        this.scheduler = scheduler;
        this.relays = relays;
        this.excuses = excuses;
        start();
        Configuration configuration = LoggerContext.getContext(false).getConfiguration();
        configuration.getLoggers().values().forEach(this::takeOver);
    }

    @Override
    public void append(LogEvent event) {
        if (Thread.currentThread() != thread || isKill(event.getThrown())) {
            return;
        }
        String message = event.getMessage().getFormattedMessage();
        RelayMachine relay = runningRelay();
        scheduler.note(Objects.toString(relay, "a relay") + " logs: " + message);
        if (event.getThrown() != null
                || (event.getLevel().isMoreSpecificThan(Level.ERROR)
                        && (relay == null || !excuses.test(relay, message)))) {
            scheduler.fail(new AssertionError("a relay logged: " + message, event.getThrown()));
        }
    }

    @Override
    public void close() {
        undo.forEach(Runnable::run);
    }

    private static boolean isKill(@Nullable Throwable thrown) {
        return thrown != null && (thrown instanceof FakeDisk.Killed || isKill(thrown.getCause()));
    }

    /** The relay one of whose threads is taking a step. Null if there is none, as during a start. */
    private @Nullable RelayMachine runningRelay() {
        return relays.stream()
                .filter(relay -> relay.process != null
                        && relay.process.threads().stream().anyMatch(scheduler::isRunning))
                .findFirst()
                .orElse(null);
    }

    /** The filters limit lines by the real clock, and could hide an error. */
    private void takeOver(LoggerConfig logger) {
        Filter filter = logger.getFilter();
        if (filter != null) {
            logger.removeFilter(filter);
            undo.add(() -> logger.addFilter(filter));
        }
        List<Appender> others = List.copyOf(logger.getAppenders().values());
        if (!others.isEmpty()) {
            others.forEach(other -> logger.removeAppender(other.getName()));
            logger.addAppender(this, null, null);
            undo.add(() -> {
                logger.removeAppender(getName());
                others.forEach(other -> logger.addAppender(other, null, null));
            });
        }
    }
}
