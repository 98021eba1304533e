package io.binlogrelay.protocol;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import net.jqwik.api.lifecycle.AfterContainerHook;
import net.jqwik.api.lifecycle.ContainerLifecycleContext;
import net.jqwik.api.lifecycle.PropagationMode;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Fails a test class that dropped a Netty buffer without releasing it. Jupiter and jqwik both load it as a service, in
 * every module.
 */
public final class LeakCheck implements AfterAllCallback, AfterContainerHook {
    private static final Queue<String> LEAKS = new ConcurrentLinkedQueue<>();

    static {
        ByteBufUtil.setLeakListener((type, records) -> LEAKS.add(records));
    }

    @Override
    public void afterAll(ExtensionContext context) throws InterruptedException {
        verify();
    }

    @Override
    public void afterContainer(ContainerLifecycleContext context) throws InterruptedException {
        verify();
    }

    @Override
    public PropagationMode propagateTo() {
        return PropagationMode.ALL_DESCENDANTS;
    }

    static void verify() throws InterruptedException {
        // The JVM queues one collection's references before the next one's, so after two the first's are all there.
        collect();
        collect();
        ByteBufAllocator.DEFAULT.directBuffer(1).release(); // Netty looks at its queue when it allocates.
        List<String> found = List.copyOf(LEAKS);
        LEAKS.clear();
        if (!found.isEmpty()) {
            throw new AssertionError("a buffer was never released:" + String.join("\n", found));
        }
    }

    private static void collect() throws InterruptedException {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Reference<Object> marker = new WeakReference<>(new Object(), queue);
        System.gc();
        if (queue.remove(30_000) != marker) {
            throw new AssertionError("System.gc() collected nothing, so leaks cannot be found");
        }
    }
}
