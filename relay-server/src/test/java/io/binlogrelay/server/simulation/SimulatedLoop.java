package io.binlogrelay.server.simulation;

import io.binlogrelay.storage.testing.FakeDisk;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.util.concurrent.AbstractScheduledEventExecutor;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Ticker;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.TimeUnit;

/** An event loop that takes one task per step. Unlike EmbeddedChannel's, it can be shared and never runs by itself. */
final class SimulatedLoop extends AbstractScheduledEventExecutor implements EventLoop, Scheduler.Actor {
    private final Scheduler scheduler;
    private final Queue<Runnable> tasks = new ArrayDeque<>();

    SimulatedLoop(Scheduler scheduler) {
        this.scheduler = scheduler;
    }

    @Override
    public long dueNanos() {
        long timer = nextScheduledTaskDeadlineNanos();
        return !tasks.isEmpty() ? 0 : timer < 0 ? Scheduler.NEVER : timer;
    }

    @Override
    public void step() {
        for (Runnable timer; (timer = pollScheduledTask(scheduler.nanoTime())) != null; ) {
            tasks.add(timer);
        }
        Runnable task = tasks.remove();
        task.run();
        // Netty keeps a timer's exception in its future, where nobody looks.
        if (task instanceof Future<?> timer
                && !timer.isCancelled()
                && timer.cause() != null
                && !(timer.cause() instanceof FakeDisk.Killed)) {
            scheduler.fail(timer.cause());
        }
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    @Override
    public Ticker ticker() {
        return scheduler;
    }

    @Override
    public EventLoopGroup parent() {
        return this;
    }

    @Override
    public EventLoop next() {
        return this;
    }

    @Override
    public ChannelFuture register(Channel channel) {
        return register(new DefaultChannelPromise(channel, this));
    }

    @Override
    public ChannelFuture register(ChannelPromise promise) {
        promise.channel().unsafe().register(this, promise);
        return promise;
    }

    @Override
    @Deprecated
    public ChannelFuture register(Channel channel, ChannelPromise promise) {
        return register(promise);
    }

    @Override
    public boolean inEventLoop(Thread thread) {
        return scheduler.isRunning(this);
    }

    @Override
    public boolean isShuttingDown() {
        return false;
    }

    @Override
    public boolean isShutdown() {
        return false;
    }

    @Override
    public boolean isTerminated() {
        return false;
    }

    @Override
    public Future<?> shutdownGracefully(long quietPeriod, long timeout, TimeUnit unit) {
        return terminationFuture();
    }

    @Override
    public Future<?> terminationFuture() {
        throw new UnsupportedOperationException("a simulated process ends by being killed");
    }

    @Override
    @Deprecated
    public void shutdown() {
        terminationFuture();
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) {
        return false;
    }
}
