package io.binlogrelay.server.simulation;

import io.binlogrelay.storage.testing.FakeDisk;
import java.util.List;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.apache.logging.log4j.core.config.Property;

/** Takes the relay's log into a run's trace. No fault of the simulation is a reason to log an error. */
final class LogCapture extends AbstractAppender implements AutoCloseable {
    private final LoggerConfig root =
            LoggerContext.getContext(false).getConfiguration().getRootLogger();
    private final List<Appender> others = List.copyOf(root.getAppenders().values());
    private final Thread thread = Thread.currentThread();
    private final Scheduler scheduler;

    LogCapture(Scheduler scheduler) {
        super("simulation", null, null, true, Property.EMPTY_ARRAY);
        this.scheduler = scheduler;
        start();
        others.forEach(other -> root.removeAppender(other.getName()));
        root.addAppender(this, null, null);
    }

    @Override
    public void append(LogEvent event) {
        if (Thread.currentThread() != thread || event.getThrown() instanceof FakeDisk.Killed) {
            return;
        }
        String message = event.getMessage().getFormattedMessage();
        scheduler.note("log: " + message);
        if (event.getLevel().isMoreSpecificThan(Level.ERROR) || event.getThrown() != null) {
            scheduler.fail(new AssertionError("a relay logged: " + message, event.getThrown()));
        }
    }

    @Override
    public void close() {
        root.removeAppender(getName());
        others.forEach(other -> root.addAppender(other, null, null));
    }
}
