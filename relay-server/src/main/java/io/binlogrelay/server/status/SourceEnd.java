package io.binlogrelay.server.status;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;

/**
 * How far the source's own log reached, no earlier than {@code asOfNanos}. A request made before then that lies beyond
 * it is wrong, not early.
 *
 * @param end under the source's name for the file
 */
public record SourceEnd(int generation, Position end, GtidSet executed, long asOfNanos) {}
