package io.binlogrelay.server.downstream.dump.peer;

import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.audit.ClientAudit;
import io.binlogrelay.server.status.ConsumerName;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a dump needs to know of the connection that asks for it.
 *
 * @param program the program_name attribute; may be empty
 * @param userVariable by lower-case name, without the {@code @}
 */
public record DumpCaller(
        long connectionId,
        String user,
        String address,
        ConsumerName name,
        String program,
        Function<String, @Nullable String> userVariable,
        Duration writeTimeout,
        ClientAudit audit,
        Access access) {
    public DumpCaller with(Access current) {
        return new DumpCaller(connectionId, user, address, name, program, userVariable, writeTimeout, audit, current);
    }
}
