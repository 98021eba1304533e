package io.binlogrelay.server.status;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;

/**
 * Where the source's own binlog ended, as read at or after {@code asOfNanos}. If a dump was requested before that time
 * and starts beyond this end, the request is wrong: waiting for the relay to catch up cannot help it.
 *
 * @param end under the source's name for the file
 */
public record SourceEnd(int generation, Position end, GtidSet executed, long asOfNanos) {}
