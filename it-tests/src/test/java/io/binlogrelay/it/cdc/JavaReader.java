package io.binlogrelay.it.cdc;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.event.DeleteRowsEventData;
import com.github.shyiko.mysql.binlog.event.WriteRowsEventData;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;

/** mysql-binlog-connector-java, noting the first column of each inserted or deleted row. */
final class JavaReader implements AutoCloseable {
    private static final AtomicLong SERVER_IDS = new AtomicLong(7000);

    final BinaryLogClient client;
    final List<Long> inserted = Collections.synchronizedList(new ArrayList<>());
    final List<Long> deleted = Collections.synchronizedList(new ArrayList<>());

    /** The library skips an event that it cannot decode, and tells only a listener. */
    final List<Exception> skipped = new CopyOnWriteArrayList<>();

    JavaReader(int port, Login login) {
        client = new BinaryLogClient("127.0.0.1", port, login.user(), login.password());
        client.setServerId(SERVER_IDS.incrementAndGet());
        client.setKeepAlive(false);
        client.setConnectTimeout(Lab.PATIENCE.toMillis());
        client.registerEventListener(event -> {
            if (event.getData() instanceof WriteRowsEventData rows) {
                rows.getRows().forEach(row -> inserted.add(((Number) row[0]).longValue()));
            } else if (event.getData() instanceof DeleteRowsEventData rows) {
                rows.getRows().forEach(row -> deleted.add(((Number) row[0]).longValue()));
            }
        });
        client.registerLifecycleListener(new BinaryLogClient.AbstractLifecycleListener() {
            @Override
            public void onEventDeserializationFailure(BinaryLogClient failed, Exception cause) {
                skipped.add(cause);
            }
        });
    }

    JavaReader from(Position start) {
        client.setBinlogFilename(start.file());
        client.setBinlogPosition(start.offset());
        return this;
    }

    JavaReader connect() throws IOException, TimeoutException {
        client.connect(Lab.PATIENCE.toMillis());
        return this;
    }

    /** With server id 0, which asks for no more than there is. Returns at the end of the binlog. */
    JavaReader readToEnd() throws IOException {
        client.setBlocking(false);
        client.connect();
        return this;
    }

    /** What an application would save. */
    Position position() {
        return new Position(client.getBinlogFilename(), client.getBinlogPosition());
    }

    @Override
    public void close() throws IOException {
        client.disconnect();
    }
}
