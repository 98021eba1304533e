package io.binlogrelay.it.cdc;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.wire.Login;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Zendesk's mysql-binlog-connector-java, noting the first column of each inserted row. Debezium's fork on the class
 * path has the same class names, so this one is loaded apart and driven by reflection.
 */
final class ZendeskReader implements AutoCloseable {
    private static final String CLIENT = "com.github.shyiko.mysql.binlog.BinaryLogClient";

    final List<Long> inserted = new CopyOnWriteArrayList<>();
    private final Object client;

    /** Connects. With no GTID set, it starts at the head of the log. */
    ZendeskReader(int port, @Nullable String gtidSet) throws ReflectiveOperationException, IOException {
        Path jar = Folders.project().resolve("it-tests/target/dependency/mysql-binlog-connector-java-0.30.1.jar");
        ClassLoader loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, ClassLoader.getPlatformClassLoader());
        Class<?> type = loader.loadClass(CLIENT);
        Class<?> listener = loader.loadClass(CLIENT + "$EventListener");
        client = type.getConstructor(String.class, int.class, String.class, String.class)
                .newInstance("127.0.0.1", port, Login.REPLICA.user(), Login.REPLICA.password());
        InvocationHandler onEvent = (self, method, arguments) -> {
            note(call(arguments[0], "getData"));
            return null;
        };
        type.getMethod("registerEventListener", listener)
                .invoke(client, java.lang.reflect.Proxy.newProxyInstance(loader, new Class<?>[] {listener}, onEvent));
        if (gtidSet != null) {
            type.getMethod("setGtidSet", String.class).invoke(client, gtidSet);
        }
        type.getMethod("setKeepAlive", boolean.class).invoke(client, false);
        type.getMethod("connect", long.class).invoke(client, Lab.PATIENCE.toMillis());
    }

    @Override
    public void close() throws ReflectiveOperationException {
        call(client, "disconnect");
    }

    private void note(@Nullable Object data) throws ReflectiveOperationException {
        if (data != null && data.getClass().getSimpleName().equals("WriteRowsEventData")) {
            for (Object row : (List<?>) call(data, "getRows")) {
                inserted.add(((Number) ((Object[]) row)[0]).longValue());
            }
        }
    }

    private static Object call(Object target, String method) throws ReflectiveOperationException {
        return target.getClass().getMethod(method).invoke(target);
    }
}
