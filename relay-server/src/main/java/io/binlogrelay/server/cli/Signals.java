package io.binlogrelay.server.cli;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Unix signal handlers. The JDK's only way is {@code sun.misc.Signal}, which it exports for this purpose. Naming that
 * class in source draws a compiler warning that cannot be suppressed, hence the reflection.
 */
final class Signals {
    private Signals() {}

    /**
     * Runs {@code action} on a thread of the JVM's at each such signal.
     *
     * @return false if the signal will never arrive, because the process was started with it ignored, as by nohup
     */
    static boolean on(String name, Runnable action) {
        try {
            Class<?> signalType = Class.forName("sun.misc.Signal");
            Class<?> handlerType = Class.forName("sun.misc.SignalHandler");
            MethodHandle run = MethodHandles.publicLookup()
                    .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
                    .bindTo(action);
            Object handler = MethodHandleProxies.asInterfaceInstance(
                    handlerType, MethodHandles.dropArguments(run, 0, signalType));
            Object previous = signalType
                    .getMethod("handle", signalType, handlerType)
                    .invoke(null, signalType.getConstructor(String.class).newInstance(name), handler);
            return !handlerType.getField("SIG_IGN").get(null).equals(previous);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("this JVM cannot handle SIG" + name + "; do not run it with -Xrs", e);
        }
    }
}
